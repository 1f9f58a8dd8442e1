import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, isAbsolute, join, relative, sep } from "node:path";
import { KubegraftError, systemCode } from "./errors.ts";
import { compareText } from "./text.ts";
import type { Tree, TreeFile } from "./tree.ts";

/** Left by git and file managers; never part of a package. */
const CLUTTER = new Set([".git", ".DS_Store"]);

/** Runs a file operation, giving `undefined` where the path does not exist. */
export function ifExists<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (systemCode(error) === "ENOENT" || systemCode(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

export function readIfExists(path: string): Buffer | undefined {
  return ifExists(() => fs.readFileSync(path));
}

/** An error costs ten times the system call, and most paths of a first render are new. */
export function statOf(path: string, stat = fs.statSync): fs.Stats | undefined {
  return ifExists(() => stat(path, { throwIfNoEntry: false }));
}

export function readTreeFile(path: string): TreeFile | undefined {
  const stats = statOf(path);
  return stats?.isFile() ? { data: fs.readFileSync(path), executable: (stats.mode & 0o100) !== 0 } : undefined;
}

/** For a path that is known to be a plain file. With thousands to read, each system call counts. */
export function readPlainFile(path: string): TreeFile {
  const descriptor = fs.openSync(path, "r");
  try {
    const { size, mode } = fs.fstatSync(descriptor);
    const data = Buffer.allocUnsafe(size);
    // A read may come up short, on a network or after an edit.
    const isWhole = size < 2 ** 31 && fs.readSync(descriptor, data, 0, size, 0) === size;
    return { data: isWhole ? data : fs.readFileSync(descriptor), executable: (mode & 0o100) !== 0 };
  } finally {
    fs.closeSync(descriptor);
  }
}

/** A folder's entries in name order; none where it does not exist. */
export function listFolder(folder: string): fs.Dirent[] {
  return (ifExists(() => fs.readdirSync(folder, { withFileTypes: true })) ?? []).sort((a, b) =>
    compareText(a.name, b.name),
  );
}

export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** Reads a folder into memory. A link becomes a copy of its target, which must be inside the folder. */
export function readTree(folder: string): Tree {
  const tree = new Map<string, TreeFile>();
  const top = ifExists(() => fs.realpathSync(folder));
  if (top === undefined) return tree;

  const walk = (current: string, prefix: string, ancestors: readonly string[]): void => {
    for (const entry of listFolder(current)) {
      if (CLUTTER.has(entry.name)) continue;
      const name = prefix + entry.name;
      const path = entry.isSymbolicLink()
        ? ifExists(() => fs.realpathSync(join(current, entry.name)))
        : current + sep + entry.name;
      if (path === undefined || (entry.isSymbolicLink() && !isInside(top, path)) || ancestors.includes(path)) {
        throw new KubegraftError("unsafe-path", `the link ${name} is broken, loops or reaches outside its package`, {
          place: folder,
          hint: "Replace the link with a copy of its target.",
        });
      }
      const file = entry.isFile()
        ? ifExists(() => readPlainFile(path))
        : entry.isDirectory()
          ? undefined
          : readTreeFile(path);
      if (file) tree.set(name, file);
      else walk(path, `${name}/`, [...ancestors, path]);
    }
  };
  walk(top, "", [top]);
  return tree;
}

export function writeTreeFile(path: string, file: TreeFile): void {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, file.data, { mode: file.executable ? 0o777 : 0o666 });
}

/** Writes a tree into a new folder. Files of the project go through a `Transaction` instead. */
export function writeTree(folder: string, tree: Tree): void {
  fs.mkdirSync(folder, { recursive: true });
  for (const [path, file] of tree) writeTreeFile(join(folder, path), file);
}

/** Replaces a file so that no reader sees half of it. */
export function writeAtomically(path: string, data: Buffer | string): void {
  const draft = `${path}.${process.pid}.tmp`;
  fs.mkdirSync(dirname(path), { recursive: true });
  try {
    fs.writeFileSync(draft, data);
    fs.renameSync(draft, path);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

export function removeFolder(folder: string): void {
  fs.rmSync(folder, { recursive: true, force: true });
}

const lent = new Set<string>();
// `finally` does not run on `process.exit`, which is how Ctrl-C ends.
process.on("exit", () => lent.forEach(removeFolder));

/** Lends a private temporary folder, and removes it whatever happens. */
export async function withTempFolder<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const folder = fs.mkdtempSync(join(tmpdir(), "kubegraft-"));
  lent.add(folder);
  try {
    return await use(folder);
  } finally {
    lent.delete(folder);
    removeFolder(folder);
  }
}
