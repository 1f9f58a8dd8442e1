// Stores the patches that upstream has absorbed. They are the user's work and cannot be rebuilt, so they are kept in
// `patches/` and not in `vendor/`.

import { join } from "node:path";
import { z } from "zod";
import { KubegraftError } from "../base/errors.ts";
import { textFile } from "../base/tree.ts";
import { readIfExists } from "../system/files.ts";
import { patchFolder } from "./layout.ts";
import { readPatchFiles, type StoredPatch, TEXT_PATCH } from "./patch-files.ts";
import type { Changes } from "./transaction.ts";

export const RETIRED_FOLDER = patchFolder(".retired");
const INDEX_FILE = "index.json";

const entrySchema = z.object({
  file: z.string(),
  /** The name that the patch had in the series. */
  name: z
    .string()
    .regex(TEXT_PATCH)
    .regex(/^[^/\\]+$/),
  /** The version that absorbed the patch, as it is shown to people. */
  by: z.string(),
  /** For each source whose ordered version moved at that update, the version without the change and the one with it. */
  versions: z.record(z.string(), z.object({ from: z.string(), to: z.string() })),
});
const indexSchema = z.object({ formatVersion: z.literal(1), patches: z.array(entrySchema) });

export type RetiredPatch = Omit<z.output<typeof entrySchema>, "file"> & StoredPatch;

/** Returns a package's retired patches, oldest first. A patch whose file was deleted is forgotten. */
export function readRetired(root: string, name: string): RetiredPatch[] {
  const folder = `${RETIRED_FOLDER}/${name}`;
  const files = new Map(readPatchFiles(root, folder, TEXT_PATCH).map((patch) => [patch.name, patch]));
  if (files.size === 0) return [];
  const place = `${folder}/${INDEX_FILE}`;
  let index: z.output<typeof indexSchema>;
  try {
    index = indexSchema.parse(JSON.parse(readIfExists(join(root, place))?.toString() ?? ""));
  } catch {
    throw new KubegraftError("damaged-state", "is missing or damaged, or comes from a newer kubegraft", {
      place,
      hint: `Restore it from git, or delete ${folder} to forget the retired patches.`,
    });
  }
  return index.patches.flatMap(({ file, ...entry }) => {
    const stored = files.get(file);
    return stored ? [{ ...stored, ...entry }] : [];
  });
}

/** Returns the changes that take `gone` out of a package's retired patches, and put `added` in. */
export function retiredChanges(
  root: string,
  name: string,
  gone: readonly RetiredPatch[],
  added: readonly Omit<RetiredPatch, "place">[] = [],
): Changes {
  const changes: Changes = new Map();
  if (gone.length + added.length === 0) return changes;
  const folder = `${RETIRED_FOLDER}/${name}`;
  const entries: z.output<typeof entrySchema>[] = [];
  for (const { place, data, ...entry } of readRetired(root, name)) {
    const leaves = gone.some((each) => each.place === place) || added.some((each) => each.data.equals(data));
    if (leaves) changes.set(place, undefined);
    else entries.push({ ...entry, file: place.slice(folder.length + 1) });
  }
  for (const { data, ...entry } of added) {
    const taken = entries.map(({ file }) => file);
    const file = freeName(entry.name, taken);
    entries.push({ ...entry, file });
    changes.set(`${folder}/${file}`, { data, executable: false });
  }
  const index = `${JSON.stringify(indexSchema.parse({ formatVersion: 1, patches: entries }), null, 2)}\n`;
  return changes.set(`${folder}/${INDEX_FILE}`, entries.length > 0 ? textFile(index) : undefined);
}

/** Returns `name`, or if that is taken, a numbered name that sorts after it. */
export function freeName(name: string, taken: readonly string[]): string {
  const folded = new Set(taken.map((each) => each.toLowerCase()));
  let free = name;
  for (let number = 2; folded.has(free.toLowerCase()); number++) free = name.replace(/(?=\.\w+$)/, `_${number}`);
  return free;
}
