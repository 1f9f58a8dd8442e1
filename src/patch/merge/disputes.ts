import { groupBy } from "../../base/lists.ts";
import { indent } from "../../base/text.ts";
import { excerpt, expectedAndFound, markConflict, type SideLines } from "../markers.ts";
import type { Lines } from "../text/lines.ts";
import { GONE, type LineEdit } from "../text/match.ts";
import type { SideLabels } from "../types.ts";
import { linesOf } from "./chunks.ts";
import type { Objection, ProposedMerge, ResolvedChunk } from "./guards.ts";

/** A patch that removes this much of a file has forked it. */
const FORK_BYTES = 1500;

export interface FileConflict {
  /** The 0-based line of the base. */
  readonly line: number;
  readonly problem: string;
  /** Whether a move of the whole block would explain the conflict. See `followsMovedBlocks`. */
  readonly displaced: boolean;
  /** Whether our side replaces so much that it looks like a fork, which may want to win its conflicts. */
  readonly forked: boolean;
}

/**
 * A run of adjacent chunks, at least one of which stops the merge. They share one set of conflict markers. As an edit,
 * the run goes from the base to the proposed merge.
 */
export interface Dispute extends LineEdit {
  readonly chunks: readonly ResolvedChunk[];
  readonly objections: readonly Objection[];
}

export function disputesOf(proposal: ProposedMerge, objections: readonly Objection[]): Dispute[] {
  const stopping = objections.filter(({ level }) => level !== "look");
  const stops = groupBy(stopping, ({ chunk }) => chunk);
  const runs: ResolvedChunk[][] = [];
  for (const chunk of proposal.chunks) {
    if (runs.at(-1)?.at(-1)?.end === chunk.start) runs.at(-1)?.push(chunk);
    else runs.push([chunk]);
  }
  return runs.flatMap((chunks) => {
    const [first, last] = [chunks[0], chunks.at(-1)];
    const found = chunks.flatMap((chunk) => stops.get(chunk) ?? []);
    if (!first || !last || found.length === 0) return [];
    return {
      chunks,
      objections: found,
      start: first.start,
      end: last.end,
      from: first.at,
      to: last.at + last.lines.length,
    };
  });
}

export function sideLinesOf({ chunks, start, end }: Dispute, proposal: ProposedMerge): SideLines {
  return {
    ours: chunks.flatMap((chunk) => linesOf(chunk, proposal, "ours")),
    base: proposal.base.slice(start, end),
    theirs: chunks.flatMap((chunk) => linesOf(chunk, proposal, "theirs")),
  };
}

export function withMarkers(proposal: ProposedMerge, disputes: readonly Dispute[], labels: SideLabels): Lines {
  const lines = proposal.merged.map(({ text }) => text);
  const parts: Lines[] = [];
  let next = 0;
  for (const dispute of disputes) {
    parts.push(lines.slice(next, dispute.from), markConflict(sideLinesOf(dispute, proposal), labels));
    next = dispute.to;
  }
  return [...parts, lines.slice(next)].flat();
}

export function explain(dispute: Dispute, proposal: ProposedMerge, labels: SideLabels): FileConflict {
  const { ours, base, theirs } = sideLinesOf(dispute, proposal);
  // The lines next to a dispute are unchanged, so both sides have them.
  const [above, below] = [
    proposal.base.slice(Math.max(0, dispute.start - 1), dispute.start),
    proposal.base.slice(dispute.end, dispute.end + 1),
  ];
  const framed = (lines: Lines): Lines => [...above, ...lines, ...below];
  const shown = expectedAndFound(framed(base), framed(theirs), proposal.theirs.matching[dispute.start - 1] ?? 0);
  const wanted = indent(`wanted by ${labels.ours}:\n${excerpt(framed(ours), framed(base))}`);
  return {
    line: dispute.chunks.find((chunk) => chunk.ours.length > 0)?.start ?? dispute.start,
    problem: `${dispute.objections[0]?.message}\n${shown}\n${wanted}`,
    displaced: dispute.objections.every(({ level }) => level === "displaced"),
    forked: proposal.base.filter((_, at) => proposal.ours.matching[at] === GONE).join("").length >= FORK_BYTES,
  };
}
