import { sameLines, squeeze } from "../text/lines.ts";
import { GONE } from "../text/match.ts";
import { keyAndValue } from "../text/syntax.ts";
import { type AlignedSides, linesOf, type MergeChunk, rangeOf } from "./chunks.ts";
import { haveSameHead, offsetOfBlock, whoGoesFirst } from "./inserts.ts";
import { respace } from "./respace.ts";
import { mergeWords } from "./words.ts";

/** A line of the result, with its index in each side, or `GONE` for a side that lacks it. */
export interface MergedLine {
  readonly text: string;
  readonly ours: number;
  readonly theirs: number;
}

export type MergeNote =
  "shared" | "partlyShared" | "theirsFirst" | "oursFirst" | "respaced" | "words" | "layout" | "won";

/** So many lines below an insert hold the head of the next block, under any condition. */
const LINES_BELOW = 3;

export interface ChunkResolution {
  /** The merged lines, or their lines if there is a `problem`. */
  readonly lines: readonly MergedLine[];
  readonly note?: MergeNote | undefined;
  readonly problem?: string;
}

/** Merges one chunk by its text alone. The guards check the result afterwards. */
export function resolveChunk(chunk: MergeChunk, sides: AlignedSides, byWords: boolean): ChunkResolution {
  const [ourRange, theirRange] = [rangeOf(chunk, sides, "ours"), rangeOf(chunk, sides, "theirs")];
  const [written, theirs] = [linesOf(chunk, sides, "ours"), linesOf(chunk, sides, "theirs")];
  // A line that was edited in place still corresponds to that line on the other side.
  const isOneLine =
    chunk.end - chunk.start === 1 && [sides.ours, sides.theirs].every(({ matching }) => matching[chunk.start] !== GONE);
  const lineOf = (text: string, inOurs: number, inTheirs: number): MergedLine => ({
    text,
    ours: ourRange[isOneLine ? 0 : inOurs] ?? GONE,
    theirs: theirRange[isOneLine ? 0 : inTheirs] ?? GONE,
  });
  const fromTheirs = theirs.map((text, at) => lineOf(text, GONE, at));
  const conflict = (problem: string): ChunkResolution => ({ lines: fromTheirs, problem });
  const [change] = chunk.ours;
  if (change === undefined) return { lines: fromTheirs };

  const ours = respace(change, sides.base, sides.ours, sides.theirs);
  if (chunk.theirs.length > 0) {
    const isWhole = change.start === chunk.start && change.end === chunk.end;
    if (sameLines(written, theirs) || (isWhole && ours && sameLines(ours, theirs))) {
      return { lines: theirs.map((text, at) => lineOf(text, at, at)), note: "shared" };
    }
    if (chunk.start < chunk.end) {
      const onlyDeletes = [...chunk.ours, ...chunk.theirs].every(({ from, to }) => from === to);
      if (onlyDeletes) return { lines: [], note: theirs.length === 0 ? "shared" : "partlyShared" };
      const [base = "", [mine = ""], [other = ""]] = [sides.base[chunk.start], written, theirs];
      const text = byWords && isOneLine ? mergeWords({ base, ours: mine, theirs: other }) : undefined;
      if (text !== undefined) {
        // A key that we renamed is our addition, which the guards must compare with theirs.
        const line = lineOf(text, 0, 0);
        const lines = [keyOf(text) === keyOf(other) ? line : { ...line, theirs: GONE }];
        return { lines, note: text === other ? "shared" : "words" };
      }
      return conflict(theirs.length === 0 ? "the lines that it changes were removed" : "both sides change these lines");
    }
  }
  if (ours === undefined) return conflict("the block was re-indented, and these lines give `indent` a fixed width");

  const fromOurs = ours.map((text, at) => lineOf(text, at, GONE));
  if (chunk.theirs.length === 0) return { lines: fromOurs, note: sameLines(ours, written) ? undefined : "respaced" };

  const [inTheirs, inOurs] = [offsetOfBlock(theirs, ours), offsetOfBlock(ours, theirs)];
  if (inTheirs !== undefined)
    return { lines: theirs.map((text, at) => lineOf(text, at - inTheirs, at)), note: "shared" };
  if (inOurs !== undefined)
    return { lines: ours.map((text, at) => lineOf(text, at, at - inOurs)), note: "partlyShared" };
  if (haveSameHead(ours, theirs)) return conflict("both sides add different versions of the same lines");
  const first = whoGoesFirst(ours, theirs, sides.base.slice(chunk.end, chunk.end + LINES_BELOW));
  if (first === "theirs") return { lines: [...fromTheirs, ...fromOurs], note: "theirsFirst" };
  if (first === "ours") return { lines: [...fromOurs, ...fromTheirs], note: "oursFirst" };
  return conflict("both sides add lines here, and their order decides what they mean");
}

function keyOf(line: string): string | undefined {
  return keyAndValue(squeeze(line).replace(/^- /, ""))?.key;
}
