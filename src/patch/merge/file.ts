import { GONE } from "../text/match.ts";
import type { SideLabels } from "../types.ts";
import { align } from "./align.ts";
import { type AlignedSides, findChunks } from "./chunks.ts";
import { type Dispute, disputesOf, explain, type FileConflict, sideLinesOf, withMarkers } from "./disputes.ts";
import { mergeForms, restoreForm, separateForm } from "./form.ts";
import { addedTwice, checkText, type Objection, type ProposedMerge, type ResolvedChunk } from "./guards.ts";
import { type MergedLine, type MergeNote, resolveChunk } from "./resolve.ts";
import { discardNote, isBrokenMix, isOnlyLayout, takeOurs } from "./settle.ts";
import { pairSimilar } from "./similar.ts";
import { checkStructure } from "./structure-guards.ts";
import { isYaml, YamlStructure } from "./yaml-structure.ts";

export interface FileMerge {
  readonly data: Buffer;
  /** Notes on what the merge did that applying the patch would not have done. */
  readonly notes: readonly string[];
  /** Warnings that the user should see even if the patch still applies exactly. */
  readonly doubts: readonly string[];
  /** What of their change is lost because we win. */
  readonly discards: readonly string[];
  readonly conflicts: readonly FileConflict[];
}

type Check = (proposal: ProposedMerge) => Objection[];

interface CheckedMerge {
  readonly proposal: ProposedMerge;
  readonly objections: readonly Objection[];
  readonly disputes: readonly Dispute[];
}

/**
 * Merges one text file: aligns each side with the base, resolves each changed chunk, then runs the guards. With
 * `weWin`, our lines take the place of each conflict. If that leaves an unsound mix, our whole file is taken.
 */
export function mergeFile(
  path: string,
  data: Readonly<Record<keyof SideLabels, Buffer>>,
  labels: SideLabels,
  weWin: boolean,
): FileMerge {
  const [base, ours, theirs] = [separateForm(data.base), separateForm(data.ours), separateForm(data.theirs)];
  const old = isYaml(path) ? new YamlStructure(base.lines) : undefined;
  const structures = old && {
    base: old,
    ours: new YamlStructure(ours.lines, old),
    theirs: new YamlStructure(theirs.lines, old),
  };
  const sides: AlignedSides = {
    base: base.lines,
    ours: align(base.lines, ours.lines, structures && [structures.base, structures.ours]),
    theirs: align(base.lines, theirs.lines, structures && [structures.base, structures.theirs]),
  };
  const check: Check = (proposal) => [
    ...checkText(proposal),
    ...(structures ? checkStructure(proposal, structures) : addedTwice(proposal, () => path)),
  ];

  let merge = checked(weWin ? proposeMerge(sides, false) : proposeByWords(sides), check);
  const cosmetic = merge.disputes.filter((dispute) => isOnlyLayout(dispute, merge.proposal));
  if (cosmetic.length > 0)
    merge = checked(assemble(merge.proposal, takeOurs(merge.proposal, cosmetic, "layout")), check);

  const lost = weWin ? merge.disputes.map((dispute) => sideLinesOf(dispute, merge.proposal)) : [];
  if (lost.length > 0) {
    merge = checked(assemble(merge.proposal, takeOurs(merge.proposal, merge.disputes, "won")), check);
    if (merge.disputes.length > 0 || isBrokenMix(merge.proposal, isYaml(path))) {
      const discards = [discardNote(path, labels.theirs, [{ base: base.lines, theirs: theirs.lines }])];
      return { data: data.ours, notes: [], doubts: [], discards, conflicts: [] };
    }
  }

  const { proposal, objections, disputes } = merge;
  const form = mergeForms(base.form, ours.form, theirs.form);
  const finalNewline = form.finalNewline || disputes.length > 0;
  const warnings = objections.filter(({ level }) => level === "look").map(({ message }) => `${path}: ${message}`);
  return {
    data: restoreForm(withMarkers(proposal, disputes, labels), { ...form, finalNewline }),
    notes: notesOf(path, proposal, labels),
    doubts: [...wordNotes(path, proposal), ...warnings],
    discards: lost.length > 0 ? [discardNote(path, labels.theirs, lost)] : [],
    conflicts: disputes.map((dispute) => explain(dispute, proposal, labels)),
  };
}

function checked(proposal: ProposedMerge, check: Check): CheckedMerge {
  const objections = check(proposal);
  return { proposal, objections, disputes: disputesOf(proposal, objections) };
}

/** Proposes a merge. Where lines conflict, it pairs them more closely and tries again. */
function proposeByWords(sides: AlignedSides): ProposedMerge {
  const proposal = proposeMerge(sides, true);
  const failed = proposal.chunks.filter(({ problem }) => problem !== undefined);
  return failed.length === 0 ? proposal : proposeMerge(pairSimilar(sides, failed), true);
}

function proposeMerge(sides: AlignedSides, byWords: boolean): ProposedMerge {
  const chunks = findChunks(sides).map((chunk) => ({ ...chunk, ...resolveChunk(chunk, sides, byWords) }));
  return assemble(sides, chunks);
}

/** Puts the chunks' lines between the lines that neither side changed. */
function assemble(sides: AlignedSides, resolved: readonly Omit<ResolvedChunk, "at">[]): ProposedMerge {
  const merged: MergedLine[] = [];
  let next = 0;
  const copyUpTo = (end: number): void => {
    for (; next < end; next++) {
      const [ours = GONE, theirs = GONE] = [sides.ours.matching[next], sides.theirs.matching[next]];
      merged.push({ text: sides.theirs.lines[theirs] ?? "", ours, theirs });
    }
  };
  const chunks = resolved.map((chunk): ResolvedChunk => {
    copyUpTo(chunk.start);
    const at = merged.length;
    for (const line of chunk.lines) merged.push(line);
    next = chunk.end;
    return { ...chunk, at };
  });
  copyUpTo(sides.base.length);
  return { ...sides, chunks, merged };
}

function wordNotes(path: string, { chunks }: ProposedMerge): string[] {
  return chunks
    .filter(({ note }) => note === "words")
    .map(({ at }) => `${path}:${at + 1}: both sides changed this line, and it was merged word by word`);
}

function notesOf(path: string, proposal: ProposedMerge, { theirs }: SideLabels): string[] {
  const words: Partial<Record<MergeNote | "adjacent", string>> = {
    adjacent: `${theirs} changed the lines beside it`,
    shared: `${theirs} has made this change too`,
    partlyShared: `${theirs} has made part of this change too`,
    theirsFirst: `both sides add lines here; those of ${theirs} come first`,
    oursFirst: `both sides add lines here; those of ${theirs} come last, to keep each in its block`,
    respaced: `re-indented or re-padded to match ${theirs}`,
    layout: `${theirs} changed only the layout of these lines, so they stay as the patch has them`,
  };
  return proposal.chunks.flatMap((chunk, at) => {
    const note = chunk.note ?? (isBesideTheirs(proposal, at) ? "adjacent" : undefined);
    return note && words[note] ? `${path}:${chunk.at + 1}: ${words[note]}` : [];
  });
}

function isBesideTheirs({ chunks }: ProposedMerge, at: number): boolean {
  const [above, chunk, below] = [chunks[at - 1], chunks[at], chunks[at + 1]];
  if (!chunk?.ours.length) return false;
  return (
    (above?.end === chunk.start && above.theirs.length > 0) || (below?.start === chunk.end && below.theirs.length > 0)
  );
}
