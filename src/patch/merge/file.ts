import { indent } from "../../project/text.ts";
import { excerpt, expectedAndFound, markConflict } from "../markers.ts";
import type { Lines } from "../text/lines.ts";
import { GONE } from "../text/match.ts";
import type { Labels } from "../types.ts";
import { align } from "./align.ts";
import { findChunks, linesOf, type Sides } from "./chunks.ts";
import { mergeForms, restoreForm, separateForm } from "./form.ts";
import { addedTwice, checkText, type Draft, type Finding, type Resolved } from "./guards.ts";
import { type MergedLine, type Note, resolveChunk } from "./resolve.ts";
import { checkStructure, isYaml } from "./structure.ts";

export interface FileConflict {
  /** The line of the base, from 0. */
  readonly line: number;
  readonly problem: string;
  /** A move of the whole block would explain it. */
  readonly displaced: boolean;
}

export interface FileMerge {
  readonly data: Buffer;
  /** What the merge did that a plain patch would not. */
  readonly notes: readonly string[];
  /** What deserves a look even if the patch still applies exactly. */
  readonly doubts: readonly string[];
  readonly conflicts: readonly FileConflict[];
}

export function mergeFile(path: string, data: Readonly<Record<keyof Labels, Buffer>>, labels: Labels): FileMerge {
  const [base, ours, theirs] = [separateForm(data.base), separateForm(data.ours), separateForm(data.theirs)];
  const draft = draftMerge({
    base: base.lines,
    ours: align(base.lines, ours.lines),
    theirs: align(base.lines, theirs.lines),
  });
  const findings = [
    ...draft.chunks.flatMap((chunk): Finding[] =>
      chunk.problem === undefined
        ? []
        : [{ chunk, message: chunk.problem, level: chunk.start < chunk.end ? "displaced" : "stop" }],
    ),
    ...(isYaml(path) ? checkStructure(draft) : addedTwice(draft, () => path)),
    ...checkText(draft),
  ];
  const disputes = disputesOf(draft, findings);
  const form = mergeForms(base.form, ours.form, theirs.form);
  const where = (chunk: Resolved): string => `${path}:${chunk.at + 1}`;
  return {
    data: restoreForm(
      withMarkers(draft, disputes, labels),
      disputes.length > 0 ? { ...form, finalNewline: true } : form,
    ),
    notes: draft.chunks.flatMap((chunk, at) => {
      const note = chunk.note
        ? describe(chunk.note, labels)
        : isBesideTheirs(draft, at) && `${labels.theirs} changed the lines beside it`;
      return note ? `${where(chunk)}: ${note}` : [];
    }),
    doubts: [...new Set(findings.filter(({ level }) => level === "look").map(({ message }) => `${path}: ${message}`))],
    conflicts: disputes.map((dispute) => explain(dispute, draft, labels)),
  };
}

function draftMerge(sides: Sides): Draft {
  const merged: MergedLine[] = [];
  let next = 0;
  const copyUpTo = (end: number): void => {
    for (; next < end; next++) {
      const [ours = GONE, theirs = GONE] = [sides.ours.matching[next], sides.theirs.matching[next]];
      merged.push({ text: sides.theirs.lines[theirs] ?? "", ours, theirs });
    }
  };
  const chunks = findChunks(sides).map((chunk): Resolved => {
    copyUpTo(chunk.start);
    const resolved = { ...chunk, ...resolveChunk(chunk, sides), at: merged.length };
    for (const line of resolved.lines) merged.push(line);
    next = chunk.end;
    return resolved;
  });
  copyUpTo(sides.base.length);
  return { ...sides, chunks, merged };
}

function describe(note: Note, { theirs }: Labels): string {
  return {
    shared: `${theirs} has made this change too`,
    partlyShared: `${theirs} has made part of this change too`,
    theirsFirst: `both sides add lines here; those of ${theirs} come first`,
    oursFirst: `both sides add lines here; those of ${theirs} come last, to keep each in its block`,
    respaced: `re-indented or re-padded to match ${theirs}`,
  }[note];
}

function isBesideTheirs({ chunks }: Draft, at: number): boolean {
  const [above, chunk, below] = [chunks[at - 1], chunks[at], chunks[at + 1]];
  if (!chunk?.ours.length) return false;
  return (
    (above?.end === chunk.start && above.theirs.length > 0) || (below?.start === chunk.end && below.theirs.length > 0)
  );
}

/** Touching chunks, of which at least one stops the merge. They share one set of markers. */
interface Dispute {
  readonly chunks: readonly Resolved[];
  readonly findings: readonly Finding[];
  readonly start: number;
  readonly end: number;
  /** Its lines in the draft. */
  readonly from: number;
  readonly to: number;
}

function disputesOf(draft: Draft, findings: readonly Finding[]): Dispute[] {
  const stops = new Map<Resolved, Finding[]>();
  for (const finding of findings) {
    if (finding.level !== "look") stops.set(finding.chunk, [...(stops.get(finding.chunk) ?? []).slice(0, 3), finding]);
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

function withMarkers(draft: Draft, disputes: readonly Dispute[], labels: Labels): Lines {
  const lines = draft.merged.map(({ text }) => text);
  const parts: Lines[] = [];
  let next = 0;
  for (const dispute of disputes) {
    parts.push(lines.slice(next, dispute.from), markConflict(versionsOf(dispute, draft), labels));
    next = dispute.to;
  }
  return [...parts, lines.slice(next)].flat();
}

function explain(dispute: Dispute, draft: Draft, labels: Labels): FileConflict {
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
