// Text patches: read, apply, carry across upgrades and create. Nothing here touches a disk. See docs/merging.md.
import type { Tree } from "../base/tree.ts";
import { pathOf } from "./format/model.ts";
import { parsePatch } from "./format/parse.ts";
import { mergeChanges } from "./merge/trees.ts";
import { fewReasons, renameReasons } from "./report.ts";
import type { Labels, PatchFile } from "./types.ts";

export { applyPatch, carryPatch } from "./carry.ts";
export { createPatch } from "./create.ts";
export { hasConflictMarkers } from "./markers.ts";
export type { Carried, Conflict, Labels, PatchFile, Verdict } from "./types.ts";

export interface MergedTrees {
  /** Conflicted files hold markers. */
  readonly tree: Tree;
  readonly reasons: string[];
  readonly conflicts: { readonly path: string; readonly message: string }[];
}

export interface PatchSummary {
  readonly preamble: string;
  readonly files: { readonly path: string; readonly added: number; readonly removed: number }[];
}

/** The three-way merge. Our lines adapt to their indentation, and follow theirs where both add at one point. */
export function mergeTrees(base: Tree, ours: Tree, theirs: Tree, labels: Labels): MergedTrees {
  const merge = mergeChanges(base, ours, theirs, labels);
  return {
    tree: merge.tree,
    reasons: fewReasons([...renameReasons(merge), ...merge.doubts, ...merge.notes]),
    conflicts: merge.conflicts.map(({ path, problem }) => ({ path, message: `${path}: ${problem}` })),
  };
}

export function describePatch(patch: PatchFile): PatchSummary {
  const { preamble, sections } = parsePatch(patch);
  const files = new Map<string, { path: string; added: number; removed: number }>();
  for (const section of sections) {
    const path = pathOf(section);
    const file = files.get(path) ?? { path, added: 0, removed: 0 };
    files.set(path, file);
    for (const { sign } of section.hunks.flatMap((hunk) => hunk.lines)) {
      if (sign === "+") file.added++;
      if (sign === "-") file.removed++;
    }
  }
  return { preamble: preamble.toString(), files: [...files.values()] };
}
