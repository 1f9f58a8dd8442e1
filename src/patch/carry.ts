import { changedPaths, sameFile, type Tree } from "../base/tree.ts";
import { createPatch } from "./create.ts";
import { type FileDiff, pathsOf, withPaths } from "./format/model.ts";
import { parsePatch } from "./format/parse.ts";
import { readWins } from "./format/wins.ts";
import { rewritePaths } from "./format/write.ts";
import { mergeChanges, type TreeConflict } from "./merge/trees.ts";
import { followsMovedBlocks } from "./moves.ts";
import {
  conflictOf,
  contextReasons,
  fewReasons,
  offsetReasons,
  type PatchProblem,
  presentReasons,
  renameReasons,
  withWinsHint,
} from "./report.ts";
import { findPrefix, stripPrefix } from "./root.ts";
import { type AppliedPatch, appliedWhole, applyChanges, sitesIn } from "./strict/apply.ts";
import type { Carried, PatchConflict, PatchFile, SideLabels } from "./types.ts";

/** A parsed patch whose paths have been made relative to its package. */
interface LoadedPatch {
  readonly patch: PatchFile;
  readonly changes: readonly FileDiff[];
  readonly labels: SideLabels;
  /** Tests whether the patch declares that it wins the conflicts in a file. */
  readonly wins: ((path: string) => boolean) | undefined;
  /** Returns the patch file with its paths passed through `move`, and nothing else changed. */
  readonly withPathsMoved: (move: (path: string) => string) => Buffer;
  /** Returns a new patch file from `before` to `after` that keeps this patch's preamble. */
  readonly remade: (before: Tree, after: Tree) => Buffer;
}

/**
 * Carries a patch from the old upstream, `before`, to the new one, `after`. Both include the series' earlier patches.
 * `patchedBefore` is the next patch's `before`, and is undefined if this patch does not apply to the old upstream.
 */
export function carryPatch(
  patch: PatchFile,
  before: Tree | undefined,
  after: Tree,
): { result: Carried | PatchConflict; patchedBefore: Tree | undefined } {
  const { loaded, prefix } = loadPatch(patch, before ? [before, after] : [after]);
  const old = before && applyChanges(loaded.changes, before, "stated", loaded.labels);
  const isKnown = before !== undefined && old !== undefined && appliedWhole(old);
  let result = isKnown ? rebase(loaded, before, old, after) : applyAfresh(loaded, after);
  if (prefix !== "" && result.verdict !== "conflict" && result.verdict !== "upstream") {
    result = { ...result, rerooted: prefix, rewritten: result.rewritten ?? loaded.withPathsMoved((path) => path) };
  }
  return { result, patchedBefore: isKnown ? old.tree : undefined };
}

/** Applies a patch by its context alone. */
export function applyPatch(patch: PatchFile, tree: Tree): Carried | PatchConflict {
  return carryPatch(patch, undefined, tree).result;
}

function loadPatch(patch: PatchFile, trees: readonly Tree[]): { loaded: LoadedPatch; prefix: string } {
  const parsed = parsePatch(patch);
  const labels: SideLabels = { ours: patch.name, base: "old upstream", theirs: "upstream" };
  const changesBelow = (prefix: string): FileDiff[] =>
    parsed.sections.map((section) => withPaths(section, (path) => stripPrefix(path, prefix)));
  const prefix = findPrefix(parsed, patch.place, trees, (candidate) =>
    trees.some((tree) => appliedWhole(applyChanges(changesBelow(candidate), tree, "none", labels))),
  );
  const loaded: LoadedPatch = {
    patch,
    labels,
    changes: changesBelow(prefix),
    wins: readWins(parsed.preamble.toString()),
    withPathsMoved: (move) => rewritePaths(parsed, (path) => move(stripPrefix(path, prefix))),
    remade: (before, after) => createPatch(before, after, parsed.preamble),
  };
  return { loaded, prefix };
}

function sameTree(a: Tree, b: Tree): boolean {
  return changedPaths(a, b).length === 0;
}

/** Applies a patch when there is no old upstream to merge from. */
function applyAfresh(loaded: LoadedPatch, after: Tree): Carried | PatchConflict {
  const { tree, results } = applyChanges(loaded.changes, after, "none", loaded.labels);
  const failures = results.filter((result) => result.kind === "failed");
  if (failures.length > 0) return conflictOf(loaded.patch, failures, tree);

  const [present, offsets] = [presentReasons(results), offsetReasons(results)];
  if (present.length === 0)
    return { verdict: offsets.length > 0 ? "moved" : "applied", tree, reasons: fewReasons(offsets) };
  if (sameTree(tree, after)) return { verdict: "upstream", tree, reasons: fewReasons(present) };
  const reasons = fewReasons([...present, ...offsets]);
  return { verdict: "merged", tree, reasons, rewritten: loaded.remade(after, tree) };
}

/**
 * Carries a patch by a three-way merge, which decides the resulting files. The patch is also applied as written, to
 * choose the verdict, to see whether it must be rewritten, and to follow blocks that upstream moved.
 */
function rebase(loaded: LoadedPatch, before: Tree, old: AppliedPatch, after: Tree): Carried | PatchConflict {
  const plain = mergeChanges(before, old.tree, after, loaded.labels);
  const follow = (path: string): string => plain.renames.get(path) ?? path;
  const changes = loaded.changes.map((change) => withPaths(change, follow));
  const fresh = applyChanges(changes, after, "none", loaded.labels);

  const isMoved = plain.conflicts.length > 0 && followsMovedBlocks(plain, before, old, after, fresh);
  const merge = loaded.wins && !isMoved ? mergeChanges(before, old.tree, after, loaded.labels, loaded.wins) : plain;
  if (merge.conflicts.length > 0 && !isMoved) {
    return withWinsHint(conflictOf(loaded.patch, withHunks(merge.conflicts, old), merge.tree), loaded.patch, merge);
  }

  const tree = isMoved ? fresh.tree : merge.tree;
  const isUntouched = loaded.changes.flatMap(pathsOf).every((path) => sameFile(before.get(path), after.get(path)));
  if (!isUntouched && sameTree(tree, after)) return { verdict: "upstream", tree, reasons: fewReasons(merge.notes) };

  const carried = (verdict: Carried["verdict"], reasons: readonly string[], rewritten?: Buffer): Carried => ({
    verdict,
    tree,
    reasons: [...merge.discards, ...fewReasons([...renameReasons(merge), ...reasons])],
    ...(rewritten && { rewritten }),
  });
  if (!appliedWhole(fresh) || !sameTree(fresh.tree, tree)) {
    const remade = loaded.remade(after, tree);
    if (isUntouched) return carried("applied", ["its context was widened to fit one place only"], remade);
    const why = [...merge.doubts, ...merge.notes];
    return carried("merged", why.length + merge.discards.length > 0 ? why : contextReasons(fresh.results), remade);
  }
  if (isUntouched) return carried("applied", []);

  const renamed = merge.renames.size > 0 ? loaded.withPathsMoved(follow) : undefined;
  const offsets = offsetReasons(fresh.results);
  if (merge.doubts.length + merge.discards.length > 0) return carried("merged", [...merge.doubts, ...offsets], renamed);
  return carried(renamed || offsets.length > 0 ? "moved" : "applied", offsets, renamed);
}

/** Adds to each conflict the number of the hunk that it comes from. */
function withHunks(conflicts: readonly TreeConflict[], old: AppliedPatch): PatchProblem[] {
  const paths = [...new Set(conflicts.map(({ ourPath }) => ourPath))];
  const sites = new Map(paths.map((path) => [path, sitesIn(old, path).sort((a, b) => a.start - b.start)]));
  return conflicts.map((conflict) => {
    const candidates = sites.get(conflict.ourPath) ?? [];
    return { ...conflict, hunk: (candidates.findLast(({ start }) => start <= conflict.line) ?? candidates[0])?.hunk };
  });
}
