// Tests that decide what becomes of two different inserts at one point.
import { type Lines, squeeze } from "../text/lines.ts";
import { LineIndex } from "../text/search.ts";
import { columnOf, definedName, isDistinctive, nestingOf, startsDocument } from "../text/syntax.ts";
import type { Who } from "./chunks.ts";

/** Whether two inserts have an outermost line in common, which makes them two versions of one thing. */
export function haveSameHead(ours: Lines, theirs: Lines): boolean {
  const theirHeads = new Set(headsOf(theirs));
  return headsOf(ours).some((line) => theirHeads.has(line));
}

/**
 * Returns the side whose insert can go first without changing what the other means, if there is one. If either can,
 * theirs does, unless it is another branch for the lines `below` and belongs beside them.
 */
export function whoGoesFirst(ours: Lines, theirs: Lines, below: Lines): Who | undefined {
  // If our lines end a template block, there is no way to know whether their lines belong inside it.
  if (nestingOf(ours).closes > 0) return undefined;
  const mayWeLead = !captures(ours, theirs) && nestingOf(theirs).closes === 0;
  if (captures(theirs, ours)) return mayWeLead ? "ours" : undefined;
  return mayWeLead && haveSameHead(theirs, below) && !haveSameHead(ours, below) ? "ours" : "theirs";
}

/** Finds `part` in `whole` with the same meaning: under no other key or condition, and with no extra children. */
export function offsetOfBlock(whole: Lines, part: Lines): number | undefined {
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
