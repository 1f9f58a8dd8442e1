import { posix } from "node:path";
import { buffer } from "node:stream/consumers";
import { createGunzip } from "node:zlib";
import { Parser, type ReadEntry } from "tar";
import yauzl from "yauzl";
import { KubegraftError, messageOf } from "../base/errors.ts";
import { meter } from "../base/limits.ts";
import { safePath } from "../base/tree.ts";
import { assertNotWebPage } from "./http/request.ts";

export type SnapshotEntry =
  | { readonly kind: "file"; readonly size: number; readonly executable: boolean }
  /** `target` is relative to the link's folder, and is not checked until the link is used. */
  | { readonly kind: "link"; readonly target: string };

/** The files of an archive or a git commit. All are listed, but only the wanted ones are read. */
export interface Snapshot {
  readonly entries: ReadonlyMap<string, SnapshotEntry>;
  read(paths: ReadonlySet<string>): Promise<Map<string, Buffer>>;
}

/** Is called for each member of an archive. To get the member's content, it returns a function that takes the bytes. */
type MemberVisitor = (name: string, entry: SnapshotEntry | undefined) => ((data: Buffer) => void) | undefined;

/** A checkout's `.git`, and the resource forks that macOS adds. */
const PACKED_BY_ACCIDENT = /(^|\/)(\.git|__MACOSX|\._[^/]*)(\/|$)/;
export const MAX_LINK_BYTES = 4096;

/** Lists a tar, gzipped tar or zip archive, whose format is detected from its bytes. Nothing touches the disk. */
export async function openArchive(data: Buffer, origin: string): Promise<Snapshot> {
  assertNotWebPage(data, origin);
  const walk = async (visit: (path: string, entry: SnapshotEntry) => ReturnType<MemberVisitor>): Promise<void> => {
    const countFiles = meter("archiveFiles", origin);
    const countBytes = meter("unpackedBytes", origin);
    const check: MemberVisitor = (name, entry) => {
      countFiles(1);
      countBytes(entry?.kind === "file" ? entry.size : 0);
      const accident = PACKED_BY_ACCIDENT.exec(name);
      const path = safePath(name.slice(0, accident?.index), origin);
      return entry && !accident && path !== "" ? visit(path, entry) : undefined;
    };
    try {
      await (data.toString("latin1", 0, 4) === "PK\x03\x04" ? walkZip(data, check) : walkTar(data, origin, check));
    } catch (error) {
      if (error instanceof KubegraftError) throw error;
      throw new KubegraftError("bad-archive", `${origin} is not a whole tar, tar.gz or zip file: ${messageOf(error)}`, {
        hint: "Check the URL. A single manifest is a `url` source.",
      });
    }
  };

  const entries = new Map<string, SnapshotEntry>();
  await walk((path, entry) => void entries.set(path, entry));
  return {
    entries,
    async read(paths) {
      const contents = new Map<string, Buffer>();
      await walk((path) => (paths.has(path) ? (content) => contents.set(path, content) : undefined));
      return contents;
    },
  };
}

async function walkTar(data: Buffer, origin: string, visit: MemberVisitor): Promise<void> {
  const parser = new Parser({ strict: true });
  let finished = false;
  // The parser is synchronous, so an error in it or in `visit` comes out of `write` or `end`.
  parser.on("error", (error) => {
    throw error;
  });
  parser.on("eof", () => {
    finished = true;
  });
  parser.on("entry", (member: ReadEntry) => {
    const take = visit(member.path, tarEntry(member, origin));
    if (take) {
      const chunks: Buffer[] = [];
      member.on("end", () => take(Buffer.concat(chunks)));
      member.on("data", (chunk) => chunks.push(chunk));
    } else member.resume();
  });

  // Padding and headers count too. They belong to no member, but a decompression bomb can be made of them.
  const count = meter("unpackedBytes", origin);
  const gzipped = data[0] === 0x1f && data[1] === 0x8b;
  for await (const chunk of gzipped ? createGunzip({ chunkSize: 2 ** 18 }).end(data) : [data]) {
    count(chunk.length);
    if (!finished) parser.write(chunk);
  }
  parser.end();
}

function tarEntry(member: ReadEntry, origin: string): SnapshotEntry | undefined {
  const target = member.linkpath ?? "";
  switch (member.type) {
    case "File":
    case "OldFile":
    case "ContiguousFile":
      return { kind: "file", size: member.size, executable: ((member.mode ?? 0) & 0o100) !== 0 };
    case "SymbolicLink":
      return { kind: "link", target };
    case "Link":
      // A hard link names its target from the archive's top.
      return { kind: "link", target: posix.relative(posix.dirname(`/${member.path}`), `/${safePath(target, origin)}`) };
    default:
      return undefined;
  }
}

async function walkZip(data: Buffer, visit: MemberVisitor): Promise<void> {
  // yauzl checks only the names that it decodes. Left raw, an unsafe name gets the same error as in a tar file.
  const zip = await yauzl.fromBufferPromise(data, { lazyEntries: true, decodeStrings: false });
  const contentOf = async (member: yauzl.Entry): Promise<Buffer> => buffer(await zip.openReadStreamPromise(member));

  for await (const member of zip.eachEntry()) {
    const name = String(member.fileName).replaceAll("\\", "/");
    const mode = member.externalFileAttributes >>> 16;
    const size = member.uncompressedSize;
    if (name.endsWith("/")) visit(name, undefined);
    else if ((mode & 0o170000) === 0o120000)
      visit(name, { kind: "link", target: size > MAX_LINK_BYTES ? "" : String(await contentOf(member)) });
    else visit(name, { kind: "file", size, executable: (mode & 0o100) !== 0 })?.(await contentOf(member));
  }
}
