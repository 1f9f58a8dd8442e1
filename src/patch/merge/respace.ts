import { indentOf, isBlank, type Lines, lineEnd, squeeze, withoutEnd, wordsOf } from "../text/lines.ts";
import { GONE, matchLines } from "../text/match.ts";
import { fixedIndentOf, isContent } from "../text/syntax.ts";
import type { AlignedSide } from "./align.ts";
import type { SideEdit } from "./chunks.ts";

const FURTHEST_REFERENCE = 2000;

/**
 * Returns our lines, indented and padded to match their side. Returns nothing if the lines must shift but contain a
 * fixed width such as `indent 8`, because that number would have to change too.
 */
export function respace(change: SideEdit, base: Lines, ours: AlignedSide, theirs: AlignedSide): Lines | undefined {
  const lines = ours.lines.slice(change.from, change.to);
  const blockShift = shiftNear(change, Number.POSITIVE_INFINITY, base, theirs);
  const enclosing: { indent: number; shift: number }[] = [];
  const shifts = lines.map((line) => {
    if (!isContent(line)) return undefined;
    const indent = indentOf(line);
    while ((enclosing.at(-1)?.indent ?? -1) > indent) enclosing.pop();
    const shift = enclosing.at(-1)?.shift ?? shiftNear(change, indent, base, theirs);
    enclosing.push({ indent, shift });
    return shift;
  });
  let shift = shifts.find((known) => known !== undefined) ?? blockShift;
  if (shift !== 0 && lines.some((line) => fixedIndentOf(line) !== undefined)) return undefined;

  const [old, line, image] = [base[change.start], lines[0], theirs.lines[theirs.matching[change.start] ?? GONE]];
  const isOneForOne = change.end - change.start === 1 && lines.length === 1;
  if (isOneForOne && old && line && image && squeeze(old) === squeeze(image)) {
    if (old === image) return lines;
    return [repad(old, line, image)];
  }
  return lines.map((text, at) => {
    shift = shifts[at] ?? shift;
    // Comments and template actions at the margin stay there.
    if (isBlank(text) || (shifts[at] === undefined && indentOf(text) === 0)) return text;
    return shift > 0 ? " ".repeat(shift) + text : text.slice(Math.min(-shift, indentOf(text)));
  });
}

/** Returns by how many columns their side shifted the sibling, or else the parent, of our line at `indent`. */
function shiftNear({ start }: SideEdit, indent: number, base: Lines, theirs: AlignedSide): number {
  const scan = (from: number, step: number): { shift: number; isSibling: boolean } | undefined => {
    for (let at = from; at >= 0 && at < base.length && Math.abs(at - from) < FURTHEST_REFERENCE; at += step) {
      const [line = "", image] = [base[at], theirs.lines[theirs.matching[at] ?? GONE]];
      if (!isContent(line) || indentOf(line) > indent) continue;
      if (image !== undefined) return { shift: indentOf(image) - indentOf(line), isSibling: indentOf(line) === indent };
      if (indentOf(line) < indent) break;
    }
    return undefined;
  };
  const [above, below] = [scan(start - 1, -1), scan(start, 1)];
  return ([above, below].find((found) => found?.isSibling) ?? above)?.shift ?? 0;
}

/** Combines our words with their spacing, for a line in which they changed only the spacing. */
function repad(old: string, ours: string, theirs: string): string {
  const gapsOf = (line: string): string[] => withoutEnd(line).split(/[^ \t\r\n]+/);
  const [oldGaps, ourGaps, theirGaps] = [gapsOf(old), gapsOf(ours), gapsOf(theirs)];
  const words = wordsOf(ours);
  const origins = matchLines(words, wordsOf(old));

  const gaps = ourGaps.map((gap, at) => {
    const after = at === 0 ? 0 : at === words.length ? oldGaps.length - 1 : (origins[at] ?? GONE);
    const before = origins[at - 1] ?? GONE;
    const origin = after !== GONE ? after : before !== GONE ? before + 1 : GONE;
    const [oldGap = "", theirGap = ""] = [oldGaps[origin], theirGaps[origin]];
    const isInner = at > 0 && at < words.length;
    if (oldGap === theirGap || (isInner && theirGap === "")) return gap;
    if (gap === oldGap) return theirGap;
    return " ".repeat(Math.max(isInner ? 1 : 0, gap.length + theirGap.length - oldGap.length));
  });
  return gaps.map((gap, at) => gap + (words[at] ?? "")).join("") + lineEnd(theirs);
}
