// Text patches: read, apply, carry across upgrades and create. Nothing here touches a disk. See docs/merging.md.
// carry.ts is the entry point. It uses format/ to parse a patch, strict/ to apply it by its context, and merge/ to
// rebase it. effect/ compares what a patch does to the rendered objects, and object/ applies kustomize-style patches.
import { groupBy } from "../base/lists.ts";
import type { Tree } from "../base/tree.ts";
import { pathOf } from "./format/model.ts";
import { parsePatch } from "./format/parse.ts";
import { mergeChanges } from "./merge/trees.ts";
import { fewReasons, renameReasons } from "./report.ts";
import type { PatchFile, SideLabels } from "./types.ts";

export { applyPatch, carryPatch } from "./carry.ts";
export { createPatch } from "./create.ts";
export { hasConflictMarkers } from "./markers.ts";
export type { Carried, PatchConflict, PatchFile, PatchVerdict, SideLabels } from "./types.ts";

export interface MergedTrees {
  /** The merged files. A file with a conflict contains conflict markers. */
  readonly tree: Tree;
  readonly reasons: string[];
  readonly conflicts: { readonly path: string; readonly message: string }[];
}

export interface PatchSummary {
  readonly preamble: string;
  readonly files: { readonly path: string; readonly added: number; readonly removed: number }[];
}

/** Merges three ways. Our lines adapt to their indentation, and follow their lines where both add at one point. */
export function mergeTrees(base: Tree, ours: Tree, theirs: Tree, labels: SideLabels): MergedTrees {
  const merge = mergeChanges(base, ours, theirs, labels);
  return {
    tree: merge.tree,
    reasons: fewReasons([...renameReasons(merge), ...merge.doubts, ...merge.notes]),
    conflicts: merge.conflicts.map(({ path, problem }) => ({ path, message: `${path}: ${problem}` })),
  };
}

/** Returns a patch's preamble, and how many lines it adds and removes in each file. */
export function describePatch(patch: PatchFile): PatchSummary {
  const { preamble, sections } = parsePatch(patch);
  const files = [...groupBy(sections, pathOf)].map(([path, diffs]) => {
    const lines = diffs.flatMap(({ hunks }) => hunks).flatMap((hunk) => hunk.lines);
    const count = (wanted: string): number => lines.filter(({ sign }) => sign === wanted).length;
    return { path, added: count("+"), removed: count("-") };
  });
  return { preamble: preamble.toString(), files };
}
