import { indentOf, type Lines, squeeze, standsAt } from "../text/lines.ts";
import { LineIndex } from "../text/search.ts";
import { isContent, isTelling, nestingOf, startsDocument } from "../text/syntax.ts";
import type { Who } from "./chunks.ts";

export type Arrangement =
  /** `outer` holds the other side's lines, starting at `offset`. */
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
  // Nothing says whether their lines belong inside the template block that we end here.
  if (nestingOf(ours).closes === 0) {
    if (!captures(theirs, ours)) return { kind: "both", first: "theirs" };
    if (!captures(ours, theirs) && nestingOf(theirs).closes === 0) return { kind: "both", first: "ours" };
  }
  return { kind: "conflict", problem: "both sides add lines here, and their order decides what they mean" };
}

/** Where `whole` holds `part` with the same meaning: under no other key or condition, and with no more children. */
function offsetOfBlock(whole: Lines, part: Lines): number | undefined {
  if (!part.some(isTelling)) return undefined;
  return new LineIndex(whole).find(part, 10).find((offset) => {
    const next = whole.slice(offset + part.length).find(isContent);
    const isContinued = next !== undefined && depthOf(next) > shallowest(part) && !standsAt(part, [next], 0);
    return !captures(whole.slice(0, offset), part) && !isContinued;
  });
}

/** Whether `first` would make `second` part of one of its own keys, documents or template blocks. */
function captures(first: Lines, second: Lines): boolean {
  const head = second.find(isContent);
  return nestingOf(first).opens > 0 || (head !== undefined && shallowest(first) < depthOf(head));
}

/** A list item may stand at its parent key's column, and a document encloses everything. */
function depthOf(line: string): number {
  return startsDocument(line) ? -1 : indentOf(line) + (/^[ \t]*-[ \r\n]/.test(line) ? 1 : 0);
}

function shallowest(lines: Lines): number {
  return lines.filter(isContent).reduce((least, line) => Math.min(least, depthOf(line)), Number.POSITIVE_INFINITY);
}

/** The outermost lines. Deeper ones, such as `valueFrom:`, recur in unrelated blocks. */
function headsOf(lines: Lines): string[] {
  const depth = shallowest(lines);
  if (lines.some((line) => /\{\{-? *define /.test(line))) return [];
  return lines.filter((line) => isContent(line) && isTelling(line) && depthOf(line) === depth).map(squeeze);
}
