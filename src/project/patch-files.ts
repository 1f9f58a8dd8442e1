import { join } from "node:path";
import { sha256 } from "../base/tree.ts";
import { listFolder, readTreeFile, statOf } from "../system/files.ts";
import { patchFolder } from "./layout.ts";
import type { Vendored } from "./vendored.ts";

export const TEXT_PATCH = /^[^.].*\.(diff|patch)$/i;
export const OBJECT_PATCH = /^[^.].*\.ya?ml$/i;

export interface StoredPatch {
  readonly name: string;
  /** The file's path in the project. */
  readonly place: string;
  readonly data: Buffer;
}

/** The files of one kind in a folder of the project, in name order. */
export function readPatchFiles(root: string, folder: string, kind: RegExp): StoredPatch[] {
  if (!statOf(join(root, folder))) return [];
  const limit = kind === TEXT_PATCH ? "patchBytes" : "settingsBytes";
  return listFolder(join(root, folder)).flatMap(({ name }) => {
    const file = kind.test(name) ? readTreeFile(join(root, folder, name), limit) : undefined;
    return file ? [{ name, place: `${folder}/${name}`, data: file.data }] : [];
  });
}

/** A package's text patches, in the order that they apply. */
export function readSeries(root: string, name: string): StoredPatch[] {
  return readPatchFiles(root, patchFolder(name), TEXT_PATCH);
}

/** The text patches that were added, edited or deleted since the package was vendored. */
export function unappliedPatches(root: string, { name, record }: Pick<Vendored, "name" | "record">): string[] {
  const now = new Map(readSeries(root, name).map((patch) => [patch.name, sha256(patch.data)]));
  return [...new Set([...now.keys(), ...(record?.patches.keys() ?? [])])]
    .filter((each) => now.get(each) !== record?.patches.get(each))
    .sort();
}
