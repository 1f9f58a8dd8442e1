// Text that merges can still be wrong. These checks stop a merge whose lines would mean something else in the result.
import { groupBy } from "../../base/lists.ts";
import { readable, squeeze } from "../text/lines.ts";
import { GONE } from "../text/match.ts";
import { isContent, isDistinctive, isOnlyDefines, nestingOf } from "../text/syntax.ts";
import type { AlignedSides, MergeChunk, Who } from "./chunks.ts";
import type { ChunkResolution, MergedLine } from "./resolve.ts";

export interface ResolvedChunk extends MergeChunk, ChunkResolution {
  /** The index in `merged` at which this chunk's lines start. */
  readonly at: number;
}

/** The result of merging on text alone, before the guards have checked it. */
export interface ProposedMerge extends AlignedSides {
  readonly chunks: readonly ResolvedChunk[];
  readonly merged: readonly MergedLine[];
}

export interface Objection {
  readonly chunk: ResolvedChunk;
  readonly message: string;
  /** `look` only warns. `stop` is a conflict, and `displaced` a conflict that a moved block would explain. */
  readonly level: "stop" | "displaced" | "look";
}

/** Removing this many lines above an insert, a hunk's usual context, counts as removing the insert's anchor. */
const ANCHOR_LINES = 3;

export function otherThan(who: Who): Who {
  return who === "ours" ? "theirs" : "ours";
}

export function* checkText(proposal: ProposedMerge): Generator<Objection> {
  for (const chunk of proposal.chunks) {
    if (chunk.problem === undefined) continue;
    yield { chunk, level: chunk.start < chunk.end ? "displaced" : "stop", message: chunk.problem };
  }
  yield* lostAnchors(proposal);
  yield* deletedButMoved(proposal, "ours");
  yield* deletedButMoved(proposal, "theirs");
  yield* unbalancedTemplate(proposal);
}

/**
 * Objects to our insert directly below a block that they removed, because it most likely belongs to that block. A
 * `define` means the same wherever it stands.
 */
function* lostAnchors({ chunks }: ProposedMerge): Generator<Objection> {
  for (const [at, chunk] of chunks.entries()) {
    const above = chunks[at - 1];
    if (chunk.start < chunk.end || chunk.theirs.length > 0 || above?.end !== chunk.start) continue;
    if (isOnlyDefines(chunk.lines.map(({ text }) => text))) continue;
    if (above.ours.length === 0 && above.lines.length === 0 && above.end - above.start >= ANCHOR_LINES) {
      yield { chunk, level: "displaced", message: "the block that it adds lines after was removed" };
    }
  }
}

/** Objects when both sides delete lines, but `mover` has put them back elsewhere. */
function* deletedButMoved(proposal: ProposedMerge, mover: Who): Generator<Objection> {
  const added = new Set(
    proposal.merged.filter((line) => line[otherThan(mover)] === GONE).map(({ text }) => squeeze(text)),
  );
  for (const chunk of proposal.chunks) {
    if (chunk.ours.length === 0 || chunk.theirs.length === 0) continue;
    const deletedByBoth = proposal.base.slice(chunk.start, chunk.end).filter((line, offset) => {
      const at = chunk.start + offset;
      return proposal.ours.matching[at] === GONE && proposal.theirs.matching[at] === GONE && isDistinctive(line);
    });
    const moved = deletedByBoth.map(squeeze).filter((line) => added.has(line));
    if (moved.length > 0 && moved.length * 2 >= deletedByBoth.length) {
      yield {
        chunk,
        level: "displaced",
        message: `one side removes "${readable(moved[0] ?? "")}" and the other moves it`,
      };
    }
  }
}

function* unbalancedTemplate(proposal: ProposedMerge): Generator<Objection> {
  const isBalanced = (lines: Iterable<string>): boolean => {
    const { opens, closes } = nestingOf(lines);
    return opens + closes === 0;
  };
  if (proposal.chunks.some(({ problem }) => problem !== undefined)) return;
  if (isBalanced(proposal.merged.map(({ text }) => text))) return;
  if (!isBalanced(proposal.ours.lines) || !isBalanced(proposal.theirs.lines)) return;
  const ours = proposal.chunks.filter((chunk) => chunk.ours.length > 0);
  const chunk = ours.findLast(({ theirs }) => theirs.length > 0) ?? ours.at(-1);
  if (chunk) yield { chunk, level: "stop", message: "together, the changes leave a template block unbalanced" };
}

/** Objects when both sides add the same lines at different points of one block. `blockOf` finds a line's block. */
export function* addedTwice(
  { chunks, merged }: ProposedMerge,
  blockOf: (line: number) => unknown,
): Generator<Objection> {
  const theirLines = [...merged.keys()].filter((at) => merged[at]?.ours === GONE);
  const theirAdditions = groupBy(theirLines, (at) => merged[at]?.text ?? "");
  for (const chunk of chunks) {
    const isOurs = ({ text, theirs }: MergedLine): boolean => theirs === GONE && isDistinctive(text);
    const first = chunk.lines.findIndex(isOurs);
    const run = chunk.lines.slice(first, chunk.lines.findLastIndex(isOurs) + 1);
    if (first < 0) continue;
    const content = Math.max(
      0,
      run.findIndex(({ text }) => isContent(text)),
    );
    const isCopy = (start: number): boolean =>
      blockOf(start + content) === blockOf(chunk.at + first + content) &&
      run.every(({ text }, offset) => merged[start + offset]?.text === text);
    if (theirAdditions.get(run[0]?.text ?? "")?.some(isCopy)) {
      yield { chunk, level: "stop", message: "both sides add these lines, at different places" };
    }
  }
}
