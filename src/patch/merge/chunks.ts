import { type Lines, squeeze } from "../text/lines.ts";
import { editsOf, GONE, type LineEdit } from "../text/match.ts";
import type { AlignedSide } from "./align.ts";

/** One of the two changed sides. In an upgrade, ours is the patch and theirs is the new upstream. */
export type Who = "ours" | "theirs";

export interface AlignedSides extends Readonly<Record<Who, AlignedSide>> {
  readonly base: Lines;
}

export interface SideEdit extends LineEdit {
  readonly who: Who;
}

/** A stretch of the base and the changes to it. Only changes that overlap, or insert at one point, share a chunk. */
export interface MergeChunk {
  readonly start: number;
  readonly end: number;
  readonly ours: readonly SideEdit[];
  readonly theirs: readonly SideEdit[];
}

/** Cuts the base into chunks, leaving out the lines that neither side changed. */
export function findChunks(sides: AlignedSides): MergeChunk[] {
  const changes = [...changesOf(sides, "ours"), ...changesOf(sides, "theirs")];
  const chunks: { start: number; end: number; ours: SideEdit[]; theirs: SideEdit[] }[] = [];
  for (const change of changes.sort((a, b) => a.start - b.start || a.end - b.end)) {
    let chunk = chunks.at(-1);
    if (!chunk || (change.start >= chunk.end && change.end > chunk.start)) {
      chunk = { start: change.start, end: change.end, ours: [], theirs: [] };
      chunks.push(chunk);
    }
    chunk.end = Math.max(chunk.end, change.end);
    chunk[change.who].push(change);
  }
  return chunks;
}

function changesOf(sides: AlignedSides, who: Who): SideEdit[] {
  const { lines, matching } = sides[who];
  const changes = editsOf(matching, lines.length).map((edit): SideEdit => ({ ...edit, who }));
  for (const [at, image] of matching.entries()) {
    if (image === GONE || lines[image] === sides.base[at]) continue;
    // Their change of spacing alone is not an edit, because our lines adapt to it. It is one if we respaced the line
    // too.
    if (who === "theirs" && isRespaced(sides, "theirs", at) && !isRespaced(sides, "ours", at)) continue;
    changes.push({ start: at, end: at + 1, from: image, to: image + 1, who });
  }
  return changes;
}

function isRespaced(sides: AlignedSides, who: Who, at: number): boolean {
  const [line = "", image] = [sides.base[at], sides[who].lines[sides[who].matching[at] ?? GONE]];
  return image !== undefined && image !== line && squeeze(image) === squeeze(line);
}

/** Returns the indexes of the lines that one side has in place of the chunk. */
export function rangeOf(chunk: MergeChunk, sides: AlignedSides, who: Who): number[] {
  const indexes = new Set<number>(sides[who].matching.subarray(chunk.start, chunk.end));
  for (const { from, to } of chunk[who]) for (let at = from; at < to; at++) indexes.add(at);
  indexes.delete(GONE);
  return [...indexes].sort((a, b) => a - b);
}

export function linesOf(chunk: MergeChunk, sides: AlignedSides, who: Who): Lines {
  return rangeOf(chunk, sides, who).map((at) => sides[who].lines[at] ?? "");
}
