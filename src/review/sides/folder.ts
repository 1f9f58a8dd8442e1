import { createHash } from "node:crypto";
import { join, resolve } from "node:path";
import { listFolder, readTree, readTreeFile } from "../../system/files.ts";
import { askGit } from "../../system/git.ts";
import { LISTED, type ReviewSide } from "./side.ts";

/** Reads the project in a folder. The files that git knows to be unmodified are listed without being read. */
export async function folderSide(root: string, label: string): Promise<ReviewSide> {
  const asked = unmodifiedIds(root);
  const paths = [...filesBelow(root, "")];
  const known = await asked;
  const read = (path: string): Buffer | undefined => readTreeFile(resolve(root, path))?.data;
  const present = <T>(path: string, value: T | undefined): [string, T][] => (value ? [[path, value]] : []);
  return {
    label,
    root,
    files: new Map(paths.flatMap((path) => present(path, known.get(path) ?? blobId(read(path))))),
    read: async (wanted) => new Map(wanted.flatMap((path) => present(path, read(path)))),
    tree: async (folder) => readTree(resolve(root, folder)),
  };
}

function* filesBelow(root: string, prefix: string): Generator<string> {
  for (const entry of listFolder(join(root, prefix))) {
    if (prefix === "" ? !LISTED.includes(entry.name) : entry.name === "node_modules") continue;
    if (entry.isDirectory()) yield* filesBelow(root, `${prefix}${entry.name}/`);
    else if (entry.isFile()) yield prefix + entry.name;
  }
}

/** Returns the blob id of each unmodified file in git's index. Outside a repository there are none. */
async function unmodifiedIds(root: string): Promise<Map<string, string>> {
  const [index, modified] = await Promise.all([
    askGit(root, ["ls-files", "-z", "-v", "--stage", "--", ...LISTED]),
    askGit(root, ["diff-files", "-z", "--name-only", "--relative", "--", ...LISTED]),
  ]);
  if (index === undefined || modified === undefined) return new Map();
  // Any tag but H marks a file that git was told not to look at, or one in conflict.
  const entries = index.matchAll(/(?<=^|\0)H 100\d+ (\w+) 0\t([^\0]+)/g);
  const ids = new Map([...entries].map(([, id = "", path = ""]) => [path, id]));
  for (const path of modified.split("\0")) ids.delete(path);
  return ids;
}

function blobId(data: Buffer | undefined): string | undefined {
  return data && createHash("sha1").update(`blob ${data.length}\0`).update(data).digest("hex");
}
