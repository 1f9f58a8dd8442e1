import { contextOf, type Hunk, newSide, oldSide } from "../format/model.ts";
import { type Lines, occursAt, sameLines, withoutBom, withoutEnd, withoutPadding } from "../text/lines.ts";
import { LineIndex } from "../text/search.ts";

export type HunkPlacement =
  /** `exact` is false where line ends or trailing spaces had to be overlooked. */
  | { readonly kind: "fits"; readonly at: number; readonly exact: boolean }
  /** The file already reads as the hunk would leave it. */
  | { readonly kind: "present" }
  | { readonly kind: "ambiguous"; readonly places: readonly number[] }
  | { readonly kind: "missing" };

/**
 * How far a hunk's line numbers are trusted. `proven`: the blob id shows that the patch was made from this file.
 * `stated`: the patch was last applied to this file. `none`: only the context counts.
 */
export type LineTrust = "proven" | "stated" | "none";

const MOST_PLACES = 500;

function withoutEnds(lines: Lines): Lines {
  return lines.map((line) => withoutEnd(withoutBom(line)));
}

function unpadded(lines: Lines): Lines {
  return lines.map((line) => withoutPadding(withoutBom(line)));
}

/** Decides where each hunk goes. There is no fuzz: every line of a hunk must match, apart from how it ends. */
export function placeHunks(hunks: readonly Hunk[], lines: Lines, trust: LineTrust): HunkPlacement[] {
  const exact = new LineIndex(lines);
  let loose: LineIndex | undefined;
  let loosest: LineIndex | undefined;
  const placements = hunks.map((hunk): HunkPlacement => {
    if (trust === "proven" && occursAt(lines, oldSide(hunk), hunk.start)) {
      return { kind: "fits", at: hunk.start, exact: true };
    }
    const placement = placeHunk(hunk, exact, trust);
    if (placement.kind !== "missing") return placement;
    loose ??= new LineIndex(withoutEnds(lines));
    const loosely = placeHunk(hunk, loose, trust, withoutEnds);
    // Editors add and strip trailing spaces. A hunk that changes nothing else would then look applied.
    if (loosely.kind !== "missing" || sameLines(unpadded(oldSide(hunk)), unpadded(newSide(hunk)))) return loosely;
    loosest ??= new LineIndex(unpadded(lines));
    return placeHunk(hunk, loosest, trust, unpadded);
  });
  return settleByOrder(hunks, placements, lines);
}

/** Whether the hunk fits nowhere else in the file, and could not be mistaken for already applied. */
export function fitsOnlyWhereStated(hunk: Hunk, index: LineIndex): boolean {
  if (index.find(oldSide(hunk), 2).length > 1) return false;
  const placement = placeHunk(hunk, index, "none");
  return placement.kind === "fits" && placement.at === hunk.start;
}

function placeHunk(hunk: Hunk, index: LineIndex, trust: LineTrust, loosen?: (lines: Lines) => Lines): HunkPlacement {
  const [before = [], after = []] = [oldSide(hunk), newSide(hunk)].map((side) => loosen?.(side) ?? side);
  const fits = placesOf(hunk, before, index);
  const done = after.length > 0 ? placesOf(hunk, after, index) : [];
  const fitting = (at: number): HunkPlacement => ({ kind: "fits", at, exact: loosen === undefined });

  // The old text can occur inside the new, as `a` does in `a, b`. The hunk must not be applied there again.
  const isInsideDone = (at: number): boolean =>
    done.some((start) => start <= at && at + before.length <= start + after.length);
  if (trust !== "none" && fits.includes(hunk.start) && !isInsideDone(hunk.start)) return fitting(hunk.start);
  if (before.length === 0 && done.includes(hunk.start)) return { kind: "present" };

  const open = fits.filter((at) => !isInsideDone(at));
  const [only] = open;
  if (only === undefined) {
    const hasContext = hunk.lines.some(({ sign }) => sign === " ");
    if (done.length > 1) return { kind: "ambiguous", places: done };
    return done.length === 1 && (hasContext || done[0] === hunk.start) ? { kind: "present" } : { kind: "missing" };
  }
  if (open.length > 1) return { kind: "ambiguous", places: open };

  // If one block has the change and a look-alike does not, only the stated line shows which was meant.
  const elsewhere = done.filter((start) => start < only || start + after.length > only + before.length);
  if (elsewhere.length === 0 || only === hunk.start) return fitting(only);
  return { kind: "ambiguous", places: [only, ...elsewhere].sort((a, b) => a - b) };
}

/**
 * Finds where a hunk's old or new lines occur. A hunk with no context below belongs at the end of the file, and a hunk
 * at line 1 with no context above belongs at the start.
 */
function placesOf(hunk: Hunk, side: Lines, index: LineIndex): number[] {
  const { leading, trailing } = contextOf(hunk.lines);
  const lacksNewline = hunk.lines.some(({ text }) => !text.endsWith("\n"));
  const atStart = hunk.start === 0 && leading === 0 && (trailing > 0 || lacksNewline);
  const atEnd = lacksNewline || (trailing === 0 && leading > 0 && !hunk.clipped);
  if (atStart || atEnd) {
    const edge = atEnd ? index.lines.length - side.length : 0;
    if (occursAt(index.lines, side, edge) && !(atStart && edge > 0)) return [edge];
    // Replaced lines identify their own place. A hunk that changes the line count can only be placed at the edge.
    if (lacksNewline || newSide(hunk).length !== oldSide(hunk).length) return [];
  }
  const places = index.find(side, MOST_PLACES);
  const isCutOff = places.length === MOST_PLACES && !places.includes(hunk.start);
  return isCutOff && occursAt(index.lines, side, hunk.start) ? [...places, hunk.start] : places;
}

/**
 * Resolves ambiguous hunks by their order. Hunks come in file order, so a hunk has only one place if the earliest and
 * the latest place that this order allows are the same.
 */
function settleByOrder(hunks: readonly Hunk[], placements: HunkPlacement[], lines: Lines): HunkPlacement[] {
  const isOrdered = hunks.every((hunk, at) => hunk.start > (hunks[at - 1]?.start ?? -1));
  if (!isOrdered || !placements.some(({ kind }) => kind === "ambiguous")) return placements;
  const choices = placements.map((placement) =>
    placement.kind === "fits" ? [placement.at] : placement.kind === "ambiguous" ? placement.places : [],
  );
  if (choices.some((places) => places.length === 0 || places.length >= MOST_PLACES)) return placements;

  const earliest: number[] = [];
  for (const places of choices) earliest.push(places.find((at) => at > (earliest.at(-1) ?? -1)) ?? Number.NaN);
  const latest: number[] = [];
  for (const places of choices.toReversed()) {
    latest.push(places.findLast((at) => at < (latest.at(-1) ?? lines.length + 1)) ?? Number.NaN);
  }
  latest.reverse();
  return placements.map((placement, number) => {
    const [hunk, at] = [hunks[number], earliest[number]];
    const isSettled = hunk && at !== undefined && at === latest[number] && occursAt(lines, oldSide(hunk), at);
    return placement.kind === "ambiguous" && isSettled ? { kind: "fits", at, exact: true } : placement;
  });
}
