import { cpSync, renameSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { create } from "tar";
import { explainSystemError, UsageError } from "../base/errors.ts";
import { ifExists, listFolder, makeFolder, removeFolder, withPath } from "../system/files.ts";
import { OciLayout } from "./layout.ts";

/** These annotations name the image in its layout, and mark the layout as one that kubegraft may replace. */
export const OUTPUT_ANNOTATIONS = { "org.opencontainers.image.ref.name": "kubegraft" } as const;

const LAYOUT_FILES = ["oci-layout", "index.json", "blobs"];

const isArchive = (path: string): boolean => /\.tar$/i.test(path);

/** Refuses an output path that holds something other than an earlier image, before any work is done. */
export function assertReplaceable(path: string): void {
  const stats = ifExists(() => statSync(path));
  if (stats === undefined || (isArchive(path) ? stats.isFile() : stats.isDirectory() && holdsOnlyOurs(path))) return;
  throw new UsageError("in-the-way", `${path} exists, and is not an image that kubegraft wrote`, {
    hint: "Give --output a new or empty folder, or a file that ends in .tar.",
  });
}

function holdsOnlyOurs(folder: string): boolean {
  const names = listFolder(folder).map(({ name }) => name);
  const layout = new OciLayout(folder);
  if (!layout.exists) return names.length === 0;
  const marks = Object.entries(OUTPUT_ANNOTATIONS);
  return (
    names.every((name) => LAYOUT_FILES.includes(name)) &&
    layout.roots.every(({ annotations }) => marks.every(([key, value]) => annotations?.[key] === value))
  );
}

/** Writes the layout as a folder or a tar archive. The old output is removed only once the new one is complete. */
export async function writeOutput({ folder }: OciLayout, path: string): Promise<void> {
  const temporary = `${path}.${process.pid}.draft`;
  try {
    makeFolder(dirname(path));
    if (isArchive(path))
      await create({ file: temporary, cwd: folder, portable: true, mtime: new Date(0) }, LAYOUT_FILES);
    else {
      cpSync(folder, temporary, { recursive: true });
      removeFolder(path);
    }
    renameSync(temporary, path);
  } catch (error) {
    throw explainSystemError(withPath(error, path), "--output can name another place.");
  } finally {
    rmSync(temporary, { recursive: true, force: true });
  }
}
