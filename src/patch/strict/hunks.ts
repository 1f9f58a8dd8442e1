import { abbreviate, plural } from "../../base/text.ts";
import { contextOf, type Hunk, newSide, oldSide } from "../format/model.ts";
import { expectedAndFound, markConflict } from "../markers.ts";
import { BOM, type Lines, lineEnd, lineEndOf, squeeze, withoutBom, withoutEnd, withoutPadding } from "../text/lines.ts";
import { LineIndex } from "../text/search.ts";
import type { SideLabels } from "../types.ts";
import { type HunkPlacement, type LineTrust, placeHunks } from "./place.ts";

/** What became of one hunk, or of a change to a whole file. */
export type HunkResult = { readonly hunk?: number } & (
  | { readonly kind: "applied"; readonly site?: HunkSite }
  | { readonly kind: "present" }
  | { readonly kind: "failed"; readonly problem: string }
);

/** The lines that a hunk covers, and how far they are from where its header says. */
export interface HunkSite {
  readonly start: number;
  readonly end: number;
  readonly offset: number;
}

interface LineSplice {
  readonly start: number;
  readonly end: number;
  readonly lines: Lines;
}

/** Applies the hunks that have a place, and leaves conflict markers for the others. */
export function applyHunks(
  hunks: readonly Hunk[],
  lines: Lines,
  trust: LineTrust,
  labels: SideLabels,
): { lines: Lines; results: HunkResult[] } {
  const placements = placeHunks(hunks, lines, trust);
  const splices = new Splices(lines.length);
  const results: HunkResult[] = [];
  const unplaced: [number, Hunk, HunkPlacement][] = [];
  for (const [at, hunk] of hunks.entries()) {
    const placement = placements[at] ?? { kind: "missing" };
    if (placement.kind === "present") results[at] = { kind: "present", hunk: at + 1 };
    else if (placement.kind === "fits" && splices.add(spliceOf(hunk, lines, placement))) {
      const site = { start: placement.at, end: placement.at + oldSide(hunk).length, offset: placement.at - hunk.start };
      results[at] = { kind: "applied", hunk: at + 1, site };
    } else unplaced.push([at, hunk, placement]);
  }

  const index = new LineIndex(unplaced.length > 0 ? lines.map(squeeze) : []);
  for (const [at, hunk, placement] of unplaced) {
    const base = oldSide(hunk);
    const start = index.closest(base.map(squeeze), hunk.start);
    const found = lines.slice(start, start + base.length);
    const marked = (theirs: Lines): Lines =>
      markConflict({ ours: newSide(hunk), base, theirs }, labels, lineEndOf(lines));
    if (!splices.add({ start, end: start + found.length, lines: marked(found) })) splices.append(marked([]));
    const problem = `${whyNot(hunk, placement, start, index)}\n${expectedAndFound(base, found, start)}`;
    results[at] = { kind: "failed", hunk: at + 1, problem };
  }
  return { lines: splices.applyTo(lines), results };
}

function whyNot(hunk: Hunk, placement: HunkPlacement, closest: number, index: LineIndex): string {
  if (placement.kind === "fits") return "overlaps another hunk";
  const expected = oldSide(hunk).map(squeeze);
  if (expected.length === 0) return "has no context, so nothing shows where it belongs";
  if (placement.kind === "ambiguous") {
    const lines = abbreviate(placement.places.map((at) => String(at + 1)));
    return `is ambiguous: it fits ${plural(placement.places.length, "place")} (lines ${lines}) and needs more context`;
  }
  const { leading, trailing } = contextOf(hunk.lines);
  const isThere = expected.every((line, at) => index.lines[closest + at] === line);
  if (isThere && trailing === 0 && closest + expected.length < index.lines.length) {
    return "does not fit: it has no context below it, so it belongs at the end of the file";
  }
  if (isThere && leading === 0 && closest > 0) {
    return "does not fit: it has no context above it, so it belongs at the start of the file";
  }
  return "does not fit";
}

/**
 * Turns a hunk into a splice without the outer context, which neighbouring hunks may share. Context between changes
 * keeps the file's own bytes.
 */
function spliceOf(hunk: Hunk, lines: Lines, { at, exact }: { at: number; exact: boolean }): LineSplice {
  const { leading, trailing } = contextOf(hunk.lines);
  const end = lineEnd(lines[at] ?? "") || lineEndOf(lines);
  // If every line ends in a space, an editor added those spaces and they are dropped.
  const isPadded = hunk.lines.every(({ text }) => /(^|[ \t])$/.test(withoutEnd(text)));
  const adapted = (text: string): string =>
    (isPadded ? withoutPadding : withoutEnd)(withoutBom(text)) + (lineEnd(text) && end);
  const result: string[] = [];
  let next = at + leading;
  for (const { sign, text } of hunk.lines.slice(leading, hunk.lines.length - trailing)) {
    if (sign === "+") result.push(exact ? text : adapted(text));
    else if (sign === " ") result.push(lines[next++] ?? text);
    else next++;
  }
  const start = at + leading;
  if (!exact && start === 0 && next > 0 && result.length > 0 && lines[0]?.startsWith(BOM)) result[0] = BOM + result[0];
  return { start, end: next, lines: result };
}

/** Collects replacements in one text. `add` refuses a replacement that overlaps an earlier one. */
class Splices {
  readonly #all: LineSplice[] = [];
  readonly #appended: Lines[] = [];
  /** Marks what is already replaced. Line `n` is at index `2n + 1`, and the gap above it at `2n`. */
  readonly #taken: Uint8Array;

  constructor(length: number) {
    this.#taken = new Uint8Array(2 * length + 1);
  }

  add(splice: LineSplice): boolean {
    const inset = splice.start < splice.end ? 1 : 0;
    const span = this.#taken.subarray(2 * splice.start + inset, 2 * splice.end + 1 - inset);
    if (span.includes(1)) return false;
    span.fill(1);
    this.#all.push(splice);
    return true;
  }

  append(lines: Lines): void {
    this.#appended.push(lines);
  }

  applyTo(lines: Lines): Lines {
    const parts: Lines[] = [];
    let next = 0;
    for (const splice of this.#all.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
      parts.push(lines.slice(next, splice.start), splice.lines);
      next = splice.end;
    }
    const result = [...parts, lines.slice(next), ...this.#appended].flat();
    // The old last line may lack a line end, and needs one if lines now follow it.
    return result.map((line, at) => (at === result.length - 1 || lineEnd(line) ? line : line + lineEndOf(lines)));
  }
}
