// Redoes, adds or removes one patch of a series, without changing the upstream. Nothing here touches the disk.

import { posix } from "node:path";
import { KubegraftError } from "../base/errors.ts";
import { changedPaths, type Tree } from "../base/tree.ts";
import { withWinsOf } from "../patch/format/wins.ts";
import { createPatch, describePatch, mergeTrees, type PatchFile } from "../patch/index.ts";
import { freeName } from "../project/retired-patches.ts";
import { carrySeries, conflictsIn, type PatchStack, type PatchStep } from "./series.ts";

/** The name and path of a patch that may not exist yet. */
export type PatchSlot = Omit<PatchFile, "data">;

function assertNoConflict(stack: PatchStack, hintFor: (drop: string) => string): PatchStack {
  const [conflict] = conflictsIn(stack.steps);
  if (conflict === undefined) return stack;
  const { name, place } = conflict.patch;
  const drop = `\`kubegraft patch drop ${posix.basename(posix.dirname(place))} ${name}\``;
  throw new KubegraftError("patch-conflict", conflict.result.message, { hint: hintFor(drop) });
}

export function stackOf(series: readonly PatchFile[], upstream: Tree): PatchStack {
  return assertNoConflict(
    carrySeries(series, upstream, upstream),
    (drop) => `Correct that patch file, or delete it with ${drop}, and run the command again.`,
  );
}

/** Returns the package as it is just after the slot's patch. */
export function treeAt(series: readonly PatchFile[], upstream: Tree, slot: PatchSlot): Tree {
  return stackOf(
    series.filter(({ name }) => name <= slot.name),
    upstream,
  ).tree;
}

/** Rewrites the slot's patch to produce `result`, or removes it, and carries the later patches over that change. */
export function restack(
  series: readonly PatchFile[],
  upstream: Tree,
  slot: PatchSlot,
  result: Tree | undefined,
  preamble?: string,
): PatchStack {
  const earlier = stackOf(
    series.filter(({ name }) => name < slot.name),
    upstream,
  );
  const existing = series.filter(({ name }) => name === slot.name);
  const tree = result ?? earlier.tree;

  const own: PatchStep[] = [];
  const byHand = { before: undefined, base: earlier.tree, byHand: true };
  if (changedPaths(earlier.tree, tree).length > 0) {
    const old = existing[0] && describePatch(existing[0]).preamble;
    const data = createPatch(earlier.tree, tree, preamble === undefined ? old : withWinsOf(old ?? "", preamble));
    own.push({ ...byHand, patch: { ...slot, data }, result: { verdict: "applied", tree, reasons: [] } });
  } else if (existing[0]) {
    own.push({ ...byHand, patch: existing[0], result: { verdict: "upstream", tree, reasons: [] } });
  }

  const rest = series.filter(({ name }) => name > slot.name);
  const later = assertNoConflict(
    carrySeries(rest, rest.length > 0 ? treeAsItWas(existing, earlier.tree) : undefined, tree),
    (drop) =>
      `It builds on ${slot.name}. Delete it with ${drop} and run the command again, or make this change in vendor/ and save it under a name that sorts last.`,
  );
  return { steps: [...earlier.steps, ...own, ...later.steps], tree: later.tree };
}

/** Applies the slot's old patch to `base`. An unreadable patch was never applied, and can still be dropped. */
function treeAsItWas(existing: readonly PatchFile[], base: Tree): Tree {
  try {
    return carrySeries(existing, base, base).tree;
  } catch (error) {
    if (error instanceof KubegraftError) return base;
    throw error;
  }
}

/** Puts the difference between the fully patched package and `target` into the slot, wherever that is in the series. */
export function foldInto(
  series: readonly PatchFile[],
  upstream: Tree,
  slot: PatchSlot,
  target: Tree,
  preamble?: string,
): PatchStack {
  const last = series.at(-1)?.name ?? "";
  if (slot.name >= last) return restack(series, upstream, slot, target, preamble);

  const labels = { ours: "your edit", base: "vendor", theirs: slot.name };
  const moved = mergeTrees(stackOf(series, upstream).tree, target, treeAt(series, upstream, slot), labels);
  const stack = moved.conflicts.length === 0 ? restack(series, upstream, slot, moved.tree, preamble) : undefined;
  if (stack && changedPaths(stack.tree, target).length === 0) return stack;
  throw new KubegraftError("patch-order", `the edit builds on a patch that applies after ${slot.name}`, {
    hint: `Patches apply in name order. Run the command again with a name that sorts after ${last}, such as ${freeName(last, [last])}.`,
  });
}
