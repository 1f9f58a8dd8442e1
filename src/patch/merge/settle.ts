// Ends a dispute by taking our lines: when they changed only the layout, or when the patch says that it wins.
import { isJson, plural } from "../../base/text.ts";
import { diffLines } from "../text/diff.ts";
import { indentOf, type Lines, sameLines } from "../text/lines.ts";
import { GONE, inverseOf } from "../text/match.ts";
import { isContent } from "../text/syntax.ts";
import { withoutLayout } from "../text/words.ts";
import { rangeOf } from "./chunks.ts";
import { type Dispute, sideLinesOf } from "./disputes.ts";
import type { ProposedMerge, ResolvedChunk } from "./guards.ts";
import type { MergeNote } from "./resolve.ts";
import { respace } from "./respace.ts";
import { YamlStructure } from "./yaml-structure.ts";

/** Whether their side of a dispute differs from the base only in trim markers, spacing or line breaks. */
export function isOnlyLayout(dispute: Dispute, proposal: ProposedMerge): boolean {
  const { base, theirs } = sideLinesOf(dispute, proposal);
  const isChanged = dispute.chunks.some((chunk) => chunk.theirs.length > 0);
  return isChanged && withoutLayout(base.join("")) === withoutLayout(theirs.join(""));
}

/** Returns the proposal's chunks, with our lines in place of each dispute if they can be indented to fit there. */
export function takeOurs(proposal: ProposedMerge, disputes: readonly Dispute[], note: MergeNote): ResolvedChunk[] {
  const { base, ours, theirs } = proposal;
  const origins = inverseOf(ours.matching, ours.lines.length);
  const replacements = new Map<ResolvedChunk, ResolvedChunk[]>();
  for (const { chunks, start, end, from: at } of disputes) {
    const range = chunks.flatMap((chunk) => rangeOf(chunk, proposal, "ours"));
    const [from = 0] = range;
    const written = ours.lines.slice(from, from + range.length);
    const texts = respace({ who: "ours", start, end, from, to: from + range.length }, base, ours, theirs);
    const didWeShift = written.some((line, step) => {
      const old = base[origins[from + step] ?? GONE];
      return old !== undefined && isContent(old) && indentOf(old) !== indentOf(line);
    });
    if (texts === undefined || (didWeShift && !sameLines(texts, written))) continue;
    const lines = texts.map((text, step) => ({
      text,
      ours: from + step,
      theirs: theirs.matching[origins[from + step] ?? GONE] ?? GONE,
    }));
    const settled = { start, end, at, ours: chunks.flatMap((chunk) => chunk.ours), theirs: [], lines, note };
    for (const [step, chunk] of chunks.entries()) replacements.set(chunk, step === 0 ? [settled] : []);
  }
  return proposal.chunks.flatMap((chunk) => replacements.get(chunk) ?? chunk);
}

/** Whether a mix of both sides' lines has a fault that neither side has: bad JSON, a stray bracket or a second key. */
export function isBrokenMix({ ours, theirs, merged }: ProposedMerge, isYaml: boolean): boolean {
  const mix = merged.map(({ text }) => text);
  const differs = (measure: (text: string) => unknown): boolean =>
    [ours.lines, theirs.lines].every((lines) => measure(lines.join("")) !== measure(mix.join("")));
  if (differs(isJson) || differs((text) => text.split(/[[{]/).length - text.split(/[\]}]/).length)) return true;
  if (!isYaml) return false;
  const result = new YamlStructure(mix);
  const sides = [ours, theirs].map(({ lines }) => new YamlStructure(lines, result));
  return mix.some((_, line) =>
    result.at(line).some(({ kind, address }) => {
      const copies = kind === "key" ? result.count(address) : 0;
      return copies > 1 && sides.every((side) => side.count(address) < copies);
    }),
  );
}

/** Says how much of their change is lost, given each discarded stretch of their side with its old lines. */
export function discardNote(path: string, who: string, stretches: readonly { base: Lines; theirs: Lines }[]): string {
  let [added, removed] = [0, 0];
  for (const { start, end, from, to } of stretches.flatMap(({ base, theirs }) => diffLines(base, theirs))) {
    added += to - from;
    removed += end - start;
  }
  const counts = `${plural(added, "line")} that ${who} added and the removal of ${plural(removed, "line")}`;
  return `${path}: the patch wins, which discards ${counts}`;
}
