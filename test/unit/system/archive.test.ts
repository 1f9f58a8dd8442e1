import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { Header } from "tar";
import { expect, test } from "vitest";
import { KubegraftError } from "../../../src/base/errors.ts";
import { LIMITS } from "../../../src/base/limits.ts";
import { openArchive } from "../../../src/system/archive.ts";
import { tar, tgz } from "../../support/archives.ts";
import { gitRepository } from "../../support/git.ts";

const long = `${"deep/".repeat(60)}é.yaml`;
const members = {
  a: "text",
  empty: "",
  [long]: "x".repeat(600_000),
  run: { executable: "#!" },
  link: { symlink: "a" },
};

function archivedByGit(format: string): Buffer {
  const repo = gitRepository();
  repo.commit(members);
  repo.git("archive", "--format", format, "--output", "out", "HEAD");
  return readFileSync(join(repo.path, "out"));
}

async function readAll(data: Buffer) {
  const { entries, read } = await openArchive(data, "test");
  const contents = await read(new Set(entries.keys()));
  return { entries: Object.fromEntries(entries), contents };
}

test.each([
  ["tar", () => tar(members)],
  ["tar.gz", () => tgz(members)],
  ["git's tar.gz", () => archivedByGit("tar.gz")],
  ["git's zip", () => archivedByGit("zip")],
])("%s is read", async (_, make) => {
  const { entries, contents } = await readAll(make());
  expect(entries).toEqual({
    a: { kind: "file", size: 4, executable: false },
    empty: { kind: "file", size: 0, executable: false },
    [long]: { kind: "file", size: 600_000, executable: false },
    run: { kind: "file", size: 2, executable: true },
    link: { kind: "link", target: "a" },
  });
  expect(["a", "empty", long].map((path) => contents.get(path)?.toString())).toEqual(["text", "", members[long]]);
});

test("a packed .git folder is left out", async () => {
  expect(Object.keys((await readAll(tgz({ "x/.git/config": "", "x/a": "" }))).entries)).toEqual(["x/a"]);
});

test.each([
  ["nothing", Buffer.alloc(0)],
  ["a manifest", Buffer.from("kind: Namespace\n".repeat(100))],
  ["a gzipped manifest", gzipSync("kind: Namespace\n")],
  ["half a tar.gz", tgz(members).subarray(0, 500)],
  ["half a tar", tar(members).subarray(0, 100_000)],
  ["half a zip", Buffer.from("PK\x03\x04 and no more")],
])("%s is a clear error", async (_, data) => {
  await expect(readAll(data)).rejects.toMatchObject({ code: "bad-archive" });
});

test("a huge member is refused from its header", async () => {
  const header = Buffer.alloc(1024);
  new Header({ path: "huge", type: "File", size: LIMITS.unpackedBytes + 1 }).encode(header);
  await expect(readAll(gzipSync(header))).rejects.toMatchObject({ code: "limit" });
});

test("damage anywhere gives files or a clear error", async () => {
  const originals = [tar({ a: "text", link: { symlink: "a" } }), tgz(members), archivedByGit("zip")];
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...originals), fc.nat(), fc.nat(255), async (original, place, byte) => {
      const damaged = Buffer.from(original);
      damaged[place % damaged.length] = byte;
      await readAll(damaged).catch((error) => expect(error).toBeInstanceOf(KubegraftError));
    }),
    { seed: 1, numRuns: 150 },
  );
});
