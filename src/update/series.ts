import { sha256, type Tree } from "../base/tree.ts";
import { applyPatch, type Carried, type Conflict, carryPatch, type PatchFile, type Verdict } from "../patch/index.ts";
import { assemble, type Vendored } from "../project/vendored.ts";

/** One side of a patch: the tree that it meets, and the tree that it leaves. */
export interface Side {
  readonly without: Tree;
  readonly with: Tree;
}

export interface Step {
  readonly patch: PatchFile;
  readonly result: Carried | Conflict;
  /** Absent when the patch is new, or was written for the new upstream. */
  readonly before: Side | undefined;
  /** The new upstream with the earlier patches. */
  readonly base: Tree;
  readonly byHand: boolean;
}

export interface PatchReport {
  readonly name: string;
  readonly verdict: Verdict;
  readonly reasons: readonly string[];
}

/** Patches that the user has redone for the new upstream, by name. `null` where nothing was left of one. */
export type Resolutions = ReadonlyMap<string, Buffer | null>;

/**
 * Takes each patch in turn from the old upstream to the new. One that conflicts is skipped, so that all get a verdict.
 * `bases` are the trees that patches were last applied to.
 */
export function carrySeries(
  patches: readonly PatchFile[],
  oldUpstream: Tree | undefined,
  upstream: Tree,
  { resolutions, bases }: { resolutions?: Resolutions | undefined; bases?: ReadonlyMap<string, Tree> } = {},
): { steps: Step[]; tree: Tree } {
  const steps: Step[] = [];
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
): ReturnType<typeof carrySeries> {
  const { record, pristine, applied } = vendored;
  if (record === undefined) return carrySeries(patches, undefined, upstream, { resolutions });

  // Patched files are always known. Where an unpatched one is gone or edited, the new upstream's stands in, which can
  // only make it look unchanged.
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

function resolved(patch: PatchFile, data: Buffer | null, tree: Tree): Carried | Conflict {
  if (data === null) return { verdict: "upstream", tree, reasons: ["resolved by hand to upstream's text"] };
  const result = applyPatch({ ...patch, data }, tree);
  return result.verdict === "conflict"
    ? result
    : { verdict: "merged", tree: result.tree, reasons: ["resolved by hand"], rewritten: data };
}

export function conflictsIn(steps: readonly Step[]): (Step & { result: Conflict })[] {
  return steps.filter((step): step is Step & { result: Conflict } => step.result.verdict === "conflict");
}

/** The patch files that stand after these steps, by name. */
export function seriesAfter(steps: readonly Step[]): Map<string, Buffer> {
  return new Map(
    steps.flatMap(({ patch, result }) => {
      if (result.verdict === "upstream") return [];
      return [[patch.name, (result.verdict !== "conflict" && result.rewritten) || patch.data] as const];
    }),
  );
}

export function reportOf({ patch, result }: Step): PatchReport {
  return {
    name: patch.name,
    verdict: result.verdict,
    reasons: result.verdict === "conflict" ? [result.message] : result.reasons,
  };
}
