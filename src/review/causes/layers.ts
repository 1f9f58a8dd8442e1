// Takes a side's vendored files apart into upstream's files, each text patch, and any unsaved edits.

import { posix } from "node:path";
import { KubegraftError } from "../../base/errors.ts";
import { sha256, type Tree } from "../../base/tree.ts";
import { carryPatch } from "../../patch/index.ts";
import { vendorFolder } from "../../project/layout.ts";
import { lockedPackage } from "../../project/lock.ts";
import { assemble, editedPaths, type Vendored } from "../../project/vendored.ts";
import type { Cause } from "../model.ts";
import { oneOf } from "./cause.ts";
import type { PackageSide } from "./subject.ts";

export interface Layer {
  readonly cause: Cause;
  /** The files with this layer and all earlier ones. */
  readonly tree: Tree;
}

export interface LayeredFiles {
  readonly upstream: Tree;
  /** Whether `upstream` is free of the user's changes. The original of a file with an unsaved edit may be lost. */
  readonly isPure: boolean;
  readonly layers: readonly Layer[];
}

/** `other` is the other side's copy, which may still have the original of an edited file. */
export function layersOf(vendored: Vendored, other: Vendored, patches: PackageSide["patches"]): LayeredFiles {
  const { record, tree: final, name } = vendored;
  if (record === undefined) return { upstream: final, isPure: patches.size === 0, layers: [] };
  const { tree, missing } = assemble(record.upstream, [vendored.pristine, final, other.pristine, other.tree]);
  const upstream: Tree = new Map([...tree, ...[...final].filter(([path]) => missing.includes(path))]);

  const edits: Cause[] = editedPaths(vendored).length > 0 ? [{ cause: "edit", name: vendorFolder(name) }] : [];
  const causes = [...[...record.patches.keys()].map((each): Cause => ({ cause: "patch", name: each })), ...edits];
  const layers: Layer[] = [];
  for (const [patch, digest] of [...record.patches].slice(0, causes.length - 1)) {
    const data = [vendored.applied.get(patch)?.data, patches.get(patch)].find(
      (each) => each && sha256(each) === digest,
    );
    const patched = data && withPatch(layers.at(-1)?.tree ?? upstream, patch, data);
    if (!patched) break;
    layers.push({ cause: { cause: "patch", name: patch }, tree: patched });
  }
  // The last layer is the folder itself. It also stands for the patches that can no longer be applied one by one.
  if (causes.length > 0) layers.push({ cause: oneOf(causes.slice(layers.length)), tree: final });
  return { upstream, isPure: missing.length === 0, layers };
}

function withPatch(tree: Tree, name: string, data: Buffer): Tree | undefined {
  return carryPatch({ name, place: name, data }, tree, tree).patchedBefore;
}

/**
 * Returns a test for the files that a package's local sources supply on either side. It is `undefined` if they cannot
 * be told from the others, because neither side has such a folder or a `prepare` step gives files new paths.
 */
export async function localFilesOf(sides: readonly PackageSide[]): Promise<((path: string) => boolean) | undefined> {
  const paths = new Set<string>();
  const siblings: string[] = [];
  for (const { inputs, release } of sides) {
    if (release.prepare.some((step) => "move" in step || "copy" in step)) return undefined;
    for (const source of inputs.parsed?.config.packages[release.vendored]?.source ?? []) {
      if (!("local" in source)) continue;
      const files = await inputs.side
        .tree(posix.normalize(source.local))
        .catch((error): Promise<Tree> | Tree => (error instanceof KubegraftError ? new Map() : Promise.reject(error)));
      for (const path of files.keys()) paths.add(posix.join(source.into ?? "", path));
    }
    for (const [folder, { origin }] of Object.entries(lockedPackage(inputs.lock, release.vendored)?.dependencies ?? {}))
      if (origin.startsWith("file://")) siblings.push(`${folder}/`);
  }
  if (paths.size === 0) return undefined;
  return (path) => paths.has(path) || siblings.some((folder) => path.startsWith(folder));
}
