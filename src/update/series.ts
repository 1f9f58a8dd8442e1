// Carries a package's text patches, in order, from one upstream to another.

import { sha256, type Tree } from "../base/tree.ts";
import type { WithAndWithout } from "../patch/effect/histories.ts";
import {
  applyPatch,
  type Carried,
  carryPatch,
  type PatchConflict,
  type PatchFile,
  type PatchVerdict,
} from "../patch/index.ts";
import { assemble, type Vendored } from "../project/vendored.ts";

/** What happened to one patch of a series. */
export interface PatchStep {
  readonly patch: PatchFile;
  readonly result: Carried | PatchConflict;
  /** The patch's effect on the old upstream. It is absent if the patch is new, or was written for the new upstream. */
  readonly before: WithAndWithout<Tree> | undefined;
  /** The new upstream with the earlier patches applied. */
  readonly base: Tree;
  /** Whether the user has just written or resolved this patch. */
  readonly byHand: boolean;
}

/** A series of patches after it has been applied, and the resulting tree. */
export interface PatchStack {
  readonly steps: readonly PatchStep[];
  readonly tree: Tree;
}

export interface PatchReport {
  readonly name: string;
  readonly verdict: PatchVerdict;
  readonly reasons: readonly string[];
}

/** The patches that the user has redone for the new upstream, keyed by name. `null` means that nothing is left. */
export type Resolutions = ReadonlyMap<string, Buffer | null>;

/**
 * Carries each patch in turn from the old upstream to the new one. A conflicting patch is skipped, so that every patch
 * gets a verdict. `bases` maps a patch's name to the tree that it was last applied to.
 */
export function carrySeries(
  patches: readonly PatchFile[],
  oldUpstream: Tree | undefined,
  upstream: Tree,
  { resolutions, bases }: { resolutions?: Resolutions | undefined; bases?: ReadonlyMap<string, Tree> } = {},
): PatchStack {
  const steps: PatchStep[] = [];
  let [old, tree] = [oldUpstream, upstream];
  for (const patch of patches) {
    old = bases?.get(patch.name) ?? old;
    const carried = carryPatch(patch, old, tree);
    const resolution = resolutions?.get(patch.name);
    const result = resolution === undefined ? carried.result : resolved(patch, resolution, tree);
    const before = old && carried.patchedBefore && { without: old, with: carried.patchedBefore };
    steps.push({ patch, result, before, base: tree, byHand: resolution !== undefined });
    old = carried.patchedBefore ?? old;
    if (result.verdict !== "conflict") tree = result.tree;
  }
  return { steps, tree };
}

/** Carries the patch files of a vendored package, some of which the user may have edited, added or deleted. */
export function carryVendored(
  vendored: Vendored,
  patches: readonly PatchFile[],
  upstream: Tree,
  resolutions?: Resolutions,
): PatchStack {
  const { record, pristine, applied } = vendored;
  if (record === undefined) return carrySeries(patches, undefined, upstream, { resolutions });

  // The old text of patched files is always stored. If an unpatched file was deleted or edited, the new upstream's file
  // is used in its place. At worst, that makes the file look unchanged.
  const { tree, missing } = assemble(record.upstream, [pristine, vendored.tree]);
  const gone = new Set(missing);
  const old: Tree = new Map([...tree, ...[...upstream].filter(([path]) => gone.has(path))]);

  const bases = new Map<string, Tree>();
  let base: Tree | undefined = old;
  for (const [name, digest] of record.patches) {
    if (base) bases.set(name, base);
    const data = applied.get(name)?.data;
    base =
      base && data && sha256(data) === digest
        ? carryPatch({ name, place: name, data }, base, base).patchedBefore
        : undefined;
  }
  return carrySeries(patches, old, upstream, { resolutions, bases });
}

function resolved(patch: PatchFile, data: Buffer | null, tree: Tree): Carried | PatchConflict {
  if (data === null) return { verdict: "upstream", tree, reasons: ["resolved by hand to upstream's text"] };
  const result = applyPatch({ ...patch, data }, tree);
  return result.verdict === "conflict"
    ? result
    : { verdict: "merged", tree: result.tree, reasons: ["resolved by hand"], rewritten: data };
}

export function conflictsIn(steps: readonly PatchStep[]): (PatchStep & { result: PatchConflict })[] {
  return steps.filter((step): step is PatchStep & { result: PatchConflict } => step.result.verdict === "conflict");
}

/** Returns the content of the patch files that remain after these steps, keyed by name. */
export function seriesAfter(steps: readonly PatchStep[]): Map<string, Buffer> {
  return new Map(
    steps.flatMap(({ patch, result }) => {
      if (result.verdict === "upstream") return [];
      return [[patch.name, (result.verdict !== "conflict" && result.rewritten) || patch.data] as const];
    }),
  );
}

export function reportOf({ patch, result }: PatchStep): PatchReport {
  return {
    name: patch.name,
    verdict: result.verdict,
    reasons: result.verdict === "conflict" ? [result.message] : result.reasons,
  };
}
