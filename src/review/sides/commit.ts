import { isAbsolute, posix } from "node:path";
import { KubegraftError } from "../../base/errors.ts";
import { run } from "../../system/process.ts";
import { LISTED, type ReviewSide } from "./side.ts";

/** Keeps the output of one git command far below the limit on a program's output. */
const FILES_AT_ONCE = 500;

/** Reads the project in `root` from a git commit or tree. */
export async function commitSide(root: string, revision: string, label: string): Promise<ReviewSide> {
  const git = async (args: readonly string[], input?: string): Promise<Buffer> => {
    const result = await run("git", args, { cwd: root, input, timeoutSeconds: 120 });
    if (result.ok) return result.stdout;
    throw new KubegraftError("git", `git could not read ${label}: ${result.stderr.trim()}`);
  };
  const entriesOf = async (paths: readonly string[]): Promise<{ path: string; id: string; mode: string }[]> => {
    const listing = await git(["--literal-pathspecs", "ls-tree", "-r", "-z", revision, "--", ...paths]);
    const entries = listing.toString().matchAll(/(?<=^|\0)100(\d+) blob (\w+)\t([^\0]+)/g);
    return [...entries].map(([, mode = "", id = "", path = ""]) => ({ path, id, mode }));
  };
  const list = async (paths: readonly string[]): Promise<Map<string, string>> =>
    new Map((await entriesOf(paths)).map(({ path, id }) => [path, id]));
  const readBlobs = async (wanted: readonly string[]): Promise<Map<string | undefined, Buffer>> => {
    const ids = [...new Set(wanted)];
    const blobs = new Map<string | undefined, Buffer>();
    for (let start = 0; start < ids.length; start += FILES_AT_ONCE) {
      const batch = await git(["cat-file", "--batch"], `${ids.slice(start, start + FILES_AT_ONCE).join("\n")}\n`);
      for (const [id, data] of blobsIn(batch, label)) blobs.set(id, data);
    }
    return blobs;
  };
  const files = await list(LISTED);

  return {
    label,
    files,
    async read(paths) {
      const unlisted = paths.filter((path) => !files.has(path));
      const leavesProject = (path: string): boolean => isAbsolute(path) || path.startsWith("../");
      const inside = unlisted.filter((path) => !leavesProject(path));
      const listings = await Promise.all([
        ...(inside.length > 0 ? [list(inside)] : []),
        // git refuses the whole request if one path lies outside the repository, so each such path gets its own.
        ...unlisted.filter((path) => path.startsWith("../")).map((path) => list([path]).catch(() => [])),
      ]);
      const others = new Map(listings.flatMap((listing) => [...listing]));
      const idOf = (path: string): string | undefined => files.get(path) ?? others.get(path);
      const blobs = await readBlobs(paths.flatMap((path) => idOf(path) ?? []));
      return new Map(
        paths.flatMap((path) => {
          const data = blobs.get(idOf(path));
          return data ? [[path, data]] : [];
        }),
      );
    },
    async tree(folder) {
      const entries = await entriesOf([folder]);
      const blobs = await readBlobs(entries.map(({ id }) => id));
      return new Map(
        entries.map(({ path, id, mode }) => [
          posix.relative(folder, path),
          { data: blobs.get(id) as Buffer, executable: mode === "755" },
        ]),
      );
    },
  };
}

/** Parses the output of `git cat-file --batch`: for each blob a line `ID blob SIZE`, the content and a newline. */
function* blobsIn(batch: Buffer, label: string): Generator<[id: string, data: Buffer]> {
  for (let at = 0; at < batch.length; ) {
    const start = batch.indexOf("\n", at) + 1;
    const [id = "", type, size] = batch.toString("latin1", at, start - 1).split(" ");
    if (type !== "blob") {
      throw new KubegraftError("git", `this clone lacks the object ${id} of ${label}`, { hint: "Run `git fetch`." });
    }
    yield [id, batch.subarray(start, start + Number(size))];
    at = start + Number(size) + 1;
  }
}
