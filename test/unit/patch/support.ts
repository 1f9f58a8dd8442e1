import { expect } from "vitest";
import { KubegraftError } from "../../../src/base/errors.ts";
import { changedPaths, type Tree } from "../../../src/base/tree.ts";
import {
  applyPatch,
  type Carried,
  carryPatch,
  createPatch,
  type PatchConflict,
  type PatchFile,
} from "../../../src/patch/index.ts";
import { textsOf, treeOf } from "../../support/folders.ts";

export const lines = (...rows: string[]) => rows.map((row) => `${row}\n`).join("");

export const patchOf = (data: string | Buffer): PatchFile => ({
  name: "fix.diff",
  place: "patches/web/fix.diff",
  data: Buffer.from(data),
});

export function carried(result: Carried | PatchConflict): Carried {
  if (result.verdict === "conflict") throw new Error(`unexpected conflict:\n${result.message}`);
  return result;
}

export function conflict(result: Carried | PatchConflict): PatchConflict {
  if (result.verdict !== "conflict")
    throw new Error(`unexpectedly ${result.verdict}:\n${JSON.stringify(textsOf(result.tree))}`);
  return result;
}

export const apply = (patch: string | Buffer, files: Record<string, string>) =>
  applyPatch(patchOf(patch), treeOf(files));

export const applied = (patch: string | Buffer, files: Record<string, string>) =>
  textsOf(carried(apply(patch, files)).tree);

export function refusal(patch: string | Buffer, files: Record<string, string> = {}): KubegraftError {
  try {
    apply(patch, files);
  } catch (error) {
    if (error instanceof KubegraftError) return error;
    throw error;
  }
  throw new Error("the patch was accepted");
}

/** Carries a patch, and checks that the patch file to be stored gives the same tree without the old upstream. */
export function carryAndCheck(patch: PatchFile, before: Tree, after: Tree): Carried | PatchConflict {
  const { result } = carryPatch(patch, before, after);
  if (result.verdict === "conflict" || result.verdict === "upstream") return result;
  const stored = { ...patch, data: result.rewritten ?? patch.data };
  expect(changedPaths(carried(applyPatch(stored, after)).tree, result.tree)).toEqual([]);
  const { tree, ...again } = carried(carryPatch(stored, after, after).result);
  expect([changedPaths(tree, result.tree), again]).toEqual([[], { verdict: "applied", reasons: [] }]);
  return result;
}

/** Carries the edit from `base` to `ours` over to `theirs`, in one file. */
export function upgrade(base: string, ours: string, theirs: string, path = "f.yaml") {
  const tree = (text: string) => treeOf({ [path]: text });
  const result = carryAndCheck(patchOf(createPatch(tree(base), tree(ours), "Why.\n")), tree(base), tree(theirs));
  return { result, text: textsOf(result.verdict === "conflict" ? result.marked : result.tree)[path] };
}

export function merged(base: string, ours: string, theirs: string, path?: string) {
  const { result, text } = upgrade(base, ours, theirs, path);
  return { ...carried(result), text };
}

export const stop = (base: string, ours: string, theirs: string, path?: string) =>
  conflict(upgrade(base, ours, theirs, path).result).message;
