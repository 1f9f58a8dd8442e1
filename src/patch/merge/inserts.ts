import { type Lines, squeeze } from "../text/lines.ts";
import { LineIndex } from "../text/search.ts";
import { columnOf, definedName, isDistinctive, nestingOf, startsDocument } from "../text/syntax.ts";
import type { Who } from "./chunks.ts";

export type Arrangement =
  /** The lines of the side `outer` contain the other side's lines, starting at `offset`. */
  | { readonly kind: "contained"; readonly outer: Who; readonly offset: number }
  | { readonly kind: "both"; readonly first: Who }
  | { readonly kind: "conflict"; readonly problem: string };

/** Decides what becomes of two different inserts at one point. */
export function arrangeInserts(ours: Lines, theirs: Lines): Arrangement {
  for (const [outer, whole, part] of [["theirs", theirs, ours] as const, ["ours", ours, theirs] as const]) {
    const offset = offsetOfBlock(whole, part);
    if (offset !== undefined) return { kind: "contained", outer, offset };
  }

  const theirHeads = new Set(headsOf(theirs));
  if (headsOf(ours).some((line) => theirHeads.has(line))) {
    return { kind: "conflict", problem: "both sides add different versions of the same lines" };
  }
  // If our lines end a template block, there is no way to know whether their lines belong inside it.
  if (nestingOf(ours).closes === 0) {
    if (!captures(theirs, ours)) return { kind: "both", first: "theirs" };
    if (!captures(ours, theirs) && nestingOf(theirs).closes === 0) return { kind: "both", first: "ours" };
  }
  return { kind: "conflict", problem: "both sides add lines here, and their order decides what they mean" };
}

/** Finds `part` in `whole` with the same meaning: under no other key or condition, and with no extra children. */
function offsetOfBlock(whole: Lines, part: Lines): number | undefined {
  if (!part.some(isDistinctive)) return undefined;
  return new LineIndex(whole)
    .find(part, 10)
    .find((offset) => !captures(whole.slice(0, offset), part) && !continues(whole.slice(offset + part.length), part));
}

/** Whether `first` would make `second` part of one of its own keys, documents or template blocks. */
function captures(first: Lines, second: Lines): boolean {
  return nestingOf(first).opens > 0 || continues(second, first);
}

/** Whether `lines` start deeper than the outermost line of `block`. */
function continues(lines: Lines, block: Lines): boolean {
  const [head] = depthsOf(lines);
  return head !== undefined && head > shallowest(block);
}

/** Returns the depth of each YAML line. A list item may have its parent key's column, so it counts as one deeper. */
function depthsOf(lines: Lines): number[] {
  return lines.flatMap((line) => {
    const column = columnOf(line);
    if (column === undefined) return [];
    return startsDocument(line) ? -1 : column + (/^[ \t]*-[ \r\n]/.test(line) ? 1 : 0);
  });
}

function shallowest(lines: Lines): number {
  return depthsOf(lines).reduce((least, depth) => Math.min(least, depth), Number.POSITIVE_INFINITY);
}

/** Returns the `define` lines, or else the outermost lines. Deeper lines, such as `valueFrom:`, recur by chance. */
function headsOf(lines: Lines): string[] {
  const defines = lines.filter((line) => definedName(line) !== undefined);
  const depth = shallowest(lines);
  const heads =
    defines.length > 0 ? defines : lines.filter((line) => isDistinctive(line) && shallowest([line]) === depth);
  return heads.map(squeeze);
}
