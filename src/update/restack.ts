// Pure changes to a series of patches on one upstream: redo one, add one, or take one out.

import { KubegraftError } from "../base/errors.ts";
import { changedPaths, type Tree } from "../base/tree.ts";
import { createPatch, describePatch, mergeTrees, type PatchFile } from "../patch/index.ts";
import { carrySeries, conflictsIn, type Step } from "./series.ts";

export interface Stack {
  readonly steps: Step[];
  readonly tree: Tree;
}

/** A patch that may not exist yet. */
export type Slot = Omit<PatchFile, "data">;

function whole(stack: Stack, hint: string): Stack {
  const [conflict] = conflictsIn(stack.steps);
  if (conflict) throw new KubegraftError("patch-conflict", conflict.result.message, { hint });
  return stack;
}

export function stackOf(series: readonly PatchFile[], upstream: Tree): Stack {
  return whole(carrySeries(series, upstream, upstream), "Correct that patch or drop it first.");
}

/** The package as it is just after the slot. */
export function treeAt(series: readonly PatchFile[], upstream: Tree, slot: Slot): Tree {
  return stackOf(
    series.filter(({ name }) => name <= slot.name),
    upstream,
  ).tree;
}

/** Makes the slot's patch lead to `result`, or takes it out, and carries the later patches over that change. */
export function restack(
  series: readonly PatchFile[],
  upstream: Tree,
  slot: Slot,
  result: Tree | undefined,
  preamble?: string,
): Stack {
  const earlier = stackOf(
    series.filter(({ name }) => name < slot.name),
    upstream,
  );
  const existing = series.filter(({ name }) => name === slot.name);
  const tree = result ?? earlier.tree;

  const own: Step[] = [];
  if (changedPaths(earlier.tree, tree).length > 0) {
    const patch = {
      ...slot,
      data: createPatch(earlier.tree, tree, preamble ?? (existing[0] && describePatch(existing[0]).preamble)),
    };
    own.push({
      patch,
      result: { verdict: "applied", tree, reasons: [] },
      before: undefined,
      base: earlier.tree,
      byHand: true,
    });
  } else if (existing[0]) {
    own.push({
      patch: existing[0],
      result: { verdict: "upstream", tree, reasons: [] },
      before: undefined,
      base: tree,
      byHand: true,
    });
  }

  const rest = series.filter(({ name }) => name > slot.name);
  const later = whole(
    carrySeries(rest, rest.length > 0 ? treeAsItWas(existing, earlier.tree) : undefined, tree),
    `It builds on ${slot.name}. Change or drop it first, or save this edit under a name that sorts after it.`,
  );
  return { steps: [...earlier.steps, ...own, ...later.steps], tree: later.tree };
}

/** A patch that cannot be read was never applied, and can still be dropped. */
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
  slot: Slot,
  target: Tree,
  preamble?: string,
): Stack {
  const last = series.at(-1)?.name ?? "";
  if (slot.name >= last) return restack(series, upstream, slot, target, preamble);

  const labels = { ours: "your edit", base: "vendor", theirs: slot.name };
  const moved = mergeTrees(stackOf(series, upstream).tree, target, treeAt(series, upstream, slot), labels);
  const stack = moved.conflicts.length === 0 ? restack(series, upstream, slot, moved.tree, preamble) : undefined;
  if (stack && changedPaths(stack.tree, target).length === 0) return stack;
  throw new KubegraftError("patch-order", `the edit builds on a patch that applies after ${slot.name}`, {
    hint: `Patches apply in name order. Save it under a name that sorts after ${last}.`,
  });
}
