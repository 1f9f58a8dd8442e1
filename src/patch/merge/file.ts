import { GONE } from "../text/match.ts";
import type { SideLabels } from "../types.ts";
import { align } from "./align.ts";
import { type AlignedSides, findChunks } from "./chunks.ts";
import { disputesOf, explain, type FileConflict, withMarkers } from "./disputes.ts";
import { mergeForms, restoreForm, separateForm } from "./form.ts";
import { addedTwice, checkText, type ProposedMerge, type ResolvedChunk } from "./guards.ts";
import { type MergedLine, type MergeNote, resolveChunk } from "./resolve.ts";
import { checkStructure } from "./structure-guards.ts";
import { isYaml, YamlStructure } from "./yaml-structure.ts";

export interface FileMerge {
  readonly data: Buffer;
  /** Notes on what the merge did that applying the patch would not have done. */
  readonly notes: readonly string[];
  /** Warnings that the user should see even if the patch still applies exactly. */
  readonly doubts: readonly string[];
  readonly conflicts: readonly FileConflict[];
}

/** Merges one text file: aligns each side with the base, resolves each changed chunk, then runs the guards. */
export function mergeFile(
  path: string,
  data: Readonly<Record<keyof SideLabels, Buffer>>,
  labels: SideLabels,
): FileMerge {
  const [base, ours, theirs] = [separateForm(data.base), separateForm(data.ours), separateForm(data.theirs)];
  const read = ({ lines }: typeof base): YamlStructure => new YamlStructure(lines);
  const structures = isYaml(path) ? { base: read(base), ours: read(ours), theirs: read(theirs) } : undefined;
  const proposal = proposeMerge({
    base: base.lines,
    ours: align(base.lines, ours.lines, structures && [structures.base, structures.ours]),
    theirs: align(base.lines, theirs.lines, structures && [structures.base, structures.theirs]),
  });
  const objections = [
    ...checkText(proposal),
    ...(structures ? checkStructure(proposal, structures) : addedTwice(proposal, () => path)),
  ];
  const disputes = disputesOf(proposal, objections);
  const form = mergeForms(base.form, ours.form, theirs.form);
  const finalNewline = form.finalNewline || disputes.length > 0;
  return {
    data: restoreForm(withMarkers(proposal, disputes, labels), { ...form, finalNewline }),
    notes: notesOf(path, proposal, labels),
    doubts: objections.filter(({ level }) => level === "look").map(({ message }) => `${path}: ${message}`),
    conflicts: disputes.map((dispute) => explain(dispute, proposal, labels)),
  };
}

function proposeMerge(sides: AlignedSides): ProposedMerge {
  const merged: MergedLine[] = [];
  let next = 0;
  const copyUpTo = (end: number): void => {
    for (; next < end; next++) {
      const [ours = GONE, theirs = GONE] = [sides.ours.matching[next], sides.theirs.matching[next]];
      merged.push({ text: sides.theirs.lines[theirs] ?? "", ours, theirs });
    }
  };
  const chunks = findChunks(sides).map((chunk): ResolvedChunk => {
    copyUpTo(chunk.start);
    const resolved = { ...chunk, ...resolveChunk(chunk, sides), at: merged.length };
    for (const line of resolved.lines) merged.push(line);
    next = chunk.end;
    return resolved;
  });
  copyUpTo(sides.base.length);
  return { ...sides, chunks, merged };
}

function notesOf(path: string, proposal: ProposedMerge, { theirs }: SideLabels): string[] {
  const words: Record<MergeNote | "adjacent", string> = {
    adjacent: `${theirs} changed the lines beside it`,
    shared: `${theirs} has made this change too`,
    partlyShared: `${theirs} has made part of this change too`,
    theirsFirst: `both sides add lines here; those of ${theirs} come first`,
    oursFirst: `both sides add lines here; those of ${theirs} come last, to keep each in its block`,
    respaced: `re-indented or re-padded to match ${theirs}`,
  };
  return proposal.chunks.flatMap((chunk, at) => {
    const note = chunk.note ?? (isBesideTheirs(proposal, at) ? "adjacent" : undefined);
    return note ? `${path}:${chunk.at + 1}: ${words[note]}` : [];
  });
}

function isBesideTheirs({ chunks }: ProposedMerge, at: number): boolean {
  const [above, chunk, below] = [chunks[at - 1], chunks[at], chunks[at + 1]];
  if (!chunk?.ours.length) return false;
  return (
    (above?.end === chunk.start && above.theirs.length > 0) || (below?.start === chunk.end && below.theirs.length > 0)
  );
}
