import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { KubegraftError } from "../base/errors.ts";
import { assertWithin } from "../base/limits.ts";
import { MAX_LINK_BYTES, type Snapshot, type SnapshotEntry } from "../system/archive.ts";
import { publicUrl } from "../system/http/url.ts";
import { type GitRemote, git, gitOnline, isTransient, outputOf } from "./git-program.ts";

export interface Commit extends Snapshot {
  readonly id: string;
  /** The paths of the submodules, whose files are not part of this commit. */
  readonly submodules: readonly string[];
}

interface GitBlob {
  readonly mode: string;
  readonly id: string;
  readonly size: number;
  readonly path: string;
}

const MODES = { executable: "100755", link: "120000", submodule: "160000" };

export function isCommitId(text: string): boolean {
  return /^([0-9a-f]{40}|[0-9a-f]{64})$/i.test(text);
}

/**
 * Fetches a full ref name or a commit id into a new bare repository. Files are read as blobs and never checked out, so
 * no line-ending setting, filter or `export-ignore` can change them.
 */
export async function fetchCommit(remote: GitRemote, revision: string, scratch: string): Promise<Commit> {
  const folder = mkdtempSync(join(scratch, "git-"));
  const inFolder = ["--git-dir", folder];
  const read = async (args: readonly string[], input?: string): Promise<Buffer> =>
    outputOf(await git([...inFolder, ...args], input), remote);
  const fetch = (flags: readonly string[], refs: readonly string[]): ReturnType<typeof gitOnline> =>
    gitOnline(remote, [...inFolder, "fetch", "--quiet", "--no-tags", ...flags, "--", remote.address, ...refs]);

  await read(["init", "--quiet", "--bare", "--template="]);
  const byId = isCommitId(revision);
  let fetched = await fetch(["--depth=1"], [revision]);
  // A static HTTP server cannot serve a shallow fetch, and an old server refuses to fetch a commit by its id.
  if (!fetched.ok && !isTransient(fetched) && (byId || fetched.stderr.includes("shallow")))
    fetched = await fetch([], byId ? ["refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"] : [revision]);
  outputOf(fetched, remote);

  const found = await git([...inFolder, "rev-parse", "--verify", `${byId ? revision : "FETCH_HEAD"}^{commit}`]);
  if (!found.ok) {
    throw new KubegraftError("not-found", `${publicUrl(remote.address)} has no commit ${revision}`, {
      hint: "Check the commit id. Upstream may have rewritten its history.",
    });
  }
  const id = found.stdout.toString().trim();
  const blobs = parseListing(await read(["ls-tree", "-r", "-l", "-z", id]));
  assertWithin("archiveFiles", blobs.length, publicUrl(remote.address));

  const contentsOf = async (wanted: readonly GitBlob[]): Promise<Map<string, Buffer>> =>
    splitBatch(wanted, await read(["cat-file", "--batch"], wanted.map((blob) => `${blob.id}\n`).join("")));
  const targets = await contentsOf(blobs.filter(({ mode, size }) => mode === MODES.link && size <= MAX_LINK_BYTES));
  const entryOf = ({ mode, size, path }: GitBlob): SnapshotEntry =>
    mode === MODES.link
      ? { kind: "link", target: targets.get(path)?.toString() ?? "" }
      : { kind: "file", size, executable: mode === MODES.executable };

  return {
    id,
    submodules: blobs.filter(({ mode }) => mode === MODES.submodule).map(({ path }) => path),
    entries: new Map(blobs.filter(({ mode }) => mode !== MODES.submodule).map((blob) => [blob.path, entryOf(blob)])),
    read: (paths) => contentsOf(blobs.filter(({ path }) => paths.has(path))),
  };
}

/** Parses `git ls-tree -l -z`. Each record is `MODE TYPE ID SIZE`, a tab, the path and a NUL. */
function parseListing(listing: Buffer): GitBlob[] {
  return [...listing.toString().matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]*)\0/g)].map(
    ([, mode = "", id = "", size, path = ""]) => ({ mode, id, size: Number(size), path }),
  );
}

/** Splits the output of `git cat-file --batch`. Each blob is a header line, its bytes and a newline. */
function splitBatch(blobs: readonly GitBlob[], batch: Buffer): Map<string, Buffer> {
  const contents = new Map<string, Buffer>();
  let offset = 0;
  for (const { path, size } of blobs) {
    const start = batch.indexOf("\n", offset) + 1;
    contents.set(path, batch.subarray(start, start + size));
    offset = start + size + 1;
  }
  return contents;
}
