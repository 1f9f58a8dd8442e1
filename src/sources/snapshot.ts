// Reads files from a snapshot (an archive or a git commit) and resolves its links in memory, never on disk.
import { posix } from "node:path";
import { KubegraftError } from "../base/errors.ts";
import { meter } from "../base/limits.ts";
import { abbreviate, didYouMean } from "../base/text.ts";
import { safePath } from "../base/tree.ts";
import { openArchive, type Snapshot, type SnapshotEntry } from "../system/archive.ts";
import type { SourceFiles } from "./source.ts";

type Folder = Map<string, Folder | SnapshotEntry>;
type FileEntry = Extract<SnapshotEntry, { kind: "file" }>;

/** `from` is the file's path in the snapshot, and `to` its path in the result. */
type SelectedFile = { readonly from: string; readonly to: string; readonly executable: boolean };

/** A file or folder of a snapshot. `parts` is its path with every link resolved. */
interface SnapshotPosition {
  readonly parts: readonly string[];
  readonly node: Folder | FileEntry;
}

const MAX_LINKS_IN_A_PATH = 40;
const MAX_DEPTH = 100;

/** Reads one folder or file of an archive. A top folder that all entries share is not part of their paths. */
export async function readArchive(data: Buffer, path: string, origin: string): Promise<SourceFiles> {
  return readPath(withoutTopFolder(await openArchive(data, origin)), path, origin);
}

function withoutTopFolder(snapshot: Snapshot): Snapshot {
  const [first = ""] = snapshot.entries.keys();
  const top = first.slice(0, first.indexOf("/") + 1);
  if (top === "" || ![...snapshot.entries.keys()].every((path) => path.startsWith(top))) return snapshot;
  const strip = <T>(map: ReadonlyMap<string, T>): Map<string, T> =>
    new Map([...map].map(([path, value]) => [path.slice(top.length), value]));
  return {
    entries: strip(snapshot.entries),
    read: async (paths) => strip(await snapshot.read(new Set([...paths].map((path) => top + path)))),
  };
}

/** Reads one folder or file of a snapshot. A link becomes a copy of its target, which must be in the snapshot. */
export async function readPath(snapshot: Snapshot, path: string, origin: string): Promise<SourceFiles> {
  const selected = select(foldersOf(snapshot.entries, origin), path, origin);
  const contents = await snapshot.read(new Set(selected.map(({ from }) => from)));
  const tree = new Map(
    selected.map(({ from, to, executable }) => {
      const data = contents.get(from);
      if (data === undefined) throw new KubegraftError("bad-archive", `${origin} lists ${from} but does not hold it`);
      return [to, { data, executable }];
    }),
  );
  return { tree, readRelative: async (other) => readPath(snapshot, safePath(posix.join(path, other), origin), origin) };
}

function isLink(node: Folder | SnapshotEntry): node is Exclude<SnapshotEntry, FileEntry> {
  return !(node instanceof Map) && node.kind === "link";
}

function foldersOf(entries: Snapshot["entries"], origin: string): Folder {
  const top: Folder = new Map();
  for (const [path, entry] of entries) {
    const parts = path.split("/");
    let folder = top;
    parts.forEach((part, index) => {
      const last = index === parts.length - 1;
      const existing = folder.get(part);
      if (existing !== undefined && (last || !(existing instanceof Map)))
        throw new KubegraftError("unsafe-path", `${origin} puts a folder and a file or link in one place: ${path}`);
      const node = last ? entry : (existing ?? (new Map() satisfies Folder));
      folder.set(part, node);
      if (node instanceof Map) folder = node;
    });
  }
  return top;
}

/** Follows a path as a file system would. Returns nothing if it is missing, loops or leaves the snapshot. */
function locate(top: Folder, path: string): SnapshotPosition | undefined {
  const pending = path.split("/");
  const trail: { name: string; node: SnapshotPosition["node"] }[] = [];
  let links = 0;
  for (let name = pending.shift(); name !== undefined; name = pending.shift()) {
    if (name === "" || name === ".") continue;
    if (name === "..") {
      if (trail.pop() === undefined) return undefined;
      continue;
    }
    const folder = trail.at(-1)?.node ?? top;
    const node = folder instanceof Map ? folder.get(name) : undefined;
    if (node === undefined) return undefined;
    if (!isLink(node)) trail.push({ name, node });
    else if (/^(\/|$)/.test(node.target) || ++links > MAX_LINKS_IN_A_PATH) return undefined;
    else pending.unshift(...node.target.split("/"));
  }
  return { parts: trail.map(({ name }) => name), node: trail.at(-1)?.node ?? top };
}

/** Lists the files at or below `path`. */
function select(top: Folder, path: string, origin: string): SelectedFile[] {
  const start = locate(top, path);
  if (start === undefined) throw explainMissing(top, path, origin);
  const countFiles = meter("packageFiles", origin);
  const countBytes = meter("packageBytes", origin);

  const collect = ({ parts, node }: SnapshotPosition, to: string, ancestors: readonly Folder[]): SelectedFile[] => {
    const from = parts.join("/");
    if (!(node instanceof Map)) {
      countFiles(1);
      countBytes(node.size);
      return [{ from, to: safePath(to || posix.basename(path), origin), executable: node.executable }];
    }
    if (ancestors.length > MAX_DEPTH)
      throw new KubegraftError("limit", `${origin} has folders nested more than ${MAX_DEPTH} deep`);
    const within = [...ancestors, node];
    return [...node].flatMap(([name, child]) => {
      const position = isLink(child) ? locate(top, posix.join(from, name)) : { parts: [...parts, name], node: child };
      if (position === undefined || within.some((folder) => folder === position.node))
        throw badLink(posix.join(from, name), origin);
      return collect(position, posix.join(to, name), within);
    });
  };
  return collect(start, "", []);
}

function badLink(path: string, origin: string): KubegraftError {
  const message = `${origin}: the link ${path} is broken, loops or reaches outside its package`;
  return new KubegraftError("unsafe-path", message, {
    hint: "Select a `path` that does not hold it, or report it upstream.",
  });
}

/** Builds the error for a missing path. Its hint lists the deepest folder of the path that does exist. */
function explainMissing(top: Folder, path: string, origin: string): KubegraftError {
  const parent = posix.dirname(path);
  const name = posix.basename(path);
  const folder = locate(top, parent)?.node;
  if (!(folder instanceof Map)) return explainMissing(top, parent, origin);
  const node = folder.get(name);
  if (node && isLink(node)) return badLink(path, origin);

  const names = [...folder.keys()].sort();
  const where = parent === "." ? "Its top" : parent;
  const guess = didYouMean(name, names);
  return new KubegraftError("missing-path", `${origin} has no ${node ? "folder " : ""}${path}`, {
    hint: `${where} holds: ${abbreviate(names, 15) || "nothing"}.${guess?.startsWith("Did") ? ` ${guess}` : ""}`,
  });
}
