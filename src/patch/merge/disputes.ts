import { indent } from "../../base/text.ts";
import { excerpt, expectedAndFound, markConflict } from "../markers.ts";
import type { Lines } from "../text/lines.ts";
import type { Labels } from "../types.ts";
import { linesOf } from "./chunks.ts";
import type { Draft, Finding, Resolved } from "./guards.ts";

export interface FileConflict {
  /** The line of the base, from 0. */
  readonly line: number;
  readonly problem: string;
  /** A move of the whole block would explain it. */
  readonly displaced: boolean;
}

/** Touching chunks, of which at least one stops the merge. They share one set of markers. */
export interface Dispute {
  readonly chunks: readonly Resolved[];
  readonly findings: readonly Finding[];
  readonly start: number;
  readonly end: number;
  /** Its lines in the draft. */
  readonly from: number;
  readonly to: number;
}

export function disputesOf(draft: Draft, findings: readonly Finding[]): Dispute[] {
  const stops = new Map<Resolved, Finding[]>();
  for (const finding of findings.filter(({ level }) => level !== "look")) {
    const known = stops.get(finding.chunk);
    if (known) known.push(finding);
    else stops.set(finding.chunk, [finding]);
  }
  const runs: Resolved[][] = [];
  for (const chunk of draft.chunks) {
    if (runs.at(-1)?.at(-1)?.end === chunk.start) runs.at(-1)?.push(chunk);
    else runs.push([chunk]);
  }
  return runs.flatMap((chunks) => {
    const [first, last] = [chunks[0], chunks.at(-1)];
    const found = chunks.flatMap((chunk) => stops.get(chunk) ?? []);
    if (!first || !last || found.length === 0) return [];
    return {
      chunks,
      findings: found,
      start: first.start,
      end: last.end,
      from: first.at,
      to: last.at + last.lines.length,
    };
  });
}

function versionsOf({ chunks, start, end }: Dispute, draft: Draft): Record<keyof Labels, Lines> {
  return {
    ours: chunks.flatMap((chunk) => linesOf(chunk, draft, "ours")),
    base: draft.base.slice(start, end),
    theirs: chunks.flatMap((chunk) => linesOf(chunk, draft, "theirs")),
  };
}

export function withMarkers(draft: Draft, disputes: readonly Dispute[], labels: Labels): Lines {
  const lines = draft.merged.map(({ text }) => text);
  const parts: Lines[] = [];
  let next = 0;
  for (const dispute of disputes) {
    parts.push(lines.slice(next, dispute.from), markConflict(versionsOf(dispute, draft), labels));
    next = dispute.to;
  }
  return [...parts, lines.slice(next)].flat();
}

export function explain(dispute: Dispute, draft: Draft, labels: Labels): FileConflict {
  const { ours, base, theirs } = versionsOf(dispute, draft);
  // The lines next to a dispute are unchanged, so both sides have them.
  const [above, below] = [
    draft.base.slice(Math.max(0, dispute.start - 1), dispute.start),
    draft.base.slice(dispute.end, dispute.end + 1),
  ];
  const framed = (lines: Lines): Lines => [...above, ...lines, ...below];
  const shown = expectedAndFound(framed(base), framed(theirs), draft.theirs.matching[dispute.start - 1] ?? 0);
  const wanted = indent(`wanted by ${labels.ours}:\n${excerpt(framed(ours), framed(base))}`);
  return {
    line: dispute.chunks.find((chunk) => chunk.ours.length > 0)?.start ?? dispute.start,
    problem: `${dispute.findings[0]?.message}\n${shown}\n${wanted}`,
    displaced: dispute.findings.every(({ level }) => level === "displaced"),
  };
}
