import { gzipSync } from "node:zlib";
import { Header, Pax } from "tar";
import { sha256 } from "../../src/base/tree.ts";

export type Member = Buffer | string | { executable: string } | { symlink: string } | { hardlink: string };

const BLOCK = 512;

/** A tar archive whose names are written as given, unsafe ones included. `mtime` changes its bytes and no file. */
export function tar(files: Record<string, Member>, mtime = new Date(0)): Buffer {
  const blocks = Object.entries(files).flatMap(([path, member]) => {
    const { data = Buffer.alloc(0), ...fields } = describe(member);
    const header = new Header({ path, size: data.length, mode: 0o644, mtime, ...fields });
    const block = Buffer.alloc(BLOCK);
    const longNames = header.encode(block) ? [new Pax({ path, ...fields }).encode()] : [];
    return [...longNames, block, data, Buffer.alloc((BLOCK - (data.length % BLOCK)) % BLOCK)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(2 * BLOCK)]);
}

function describe(member: Member) {
  if (typeof member === "string" || Buffer.isBuffer(member))
    return { type: "File", data: Buffer.from(member) } as const;
  if ("executable" in member) return { type: "File", data: Buffer.from(member.executable), mode: 0o755 } as const;
  if ("symlink" in member) return { type: "SymbolicLink", linkpath: member.symlink } as const;
  return { type: "Link", linkpath: member.hardlink } as const;
}

export function tgz(files: Record<string, Member>, mtime?: Date): Buffer {
  return gzipSync(tar(files, mtime));
}

/** The same files, inside `folder`. */
export function under<T>(folder: string, files: Record<string, T>): Record<string, T> {
  return Object.fromEntries(Object.entries(files).map(([path, file]) => [`${folder}/${path}`, file]));
}

/** The files of a minimal chart, with `files` added or in their place. */
export function chartFiles(name: string, version: string, files: Record<string, string> = {}): Record<string, string> {
  return {
    "Chart.yaml": `apiVersion: v2\nname: ${name}\nversion: ${version}\n`,
    "templates/config.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Chart.Name }}\n",
    ...files,
  };
}

export interface PublishedChart {
  readonly name: string;
  readonly version: string;
  readonly files?: Record<string, string>;
}

/** `index.yaml` and the archives of a Helm repository, for `serveFiles`. */
export function helmRepository(charts: readonly PublishedChart[], mtime?: Date): Record<string, Buffer | string> {
  const served: Record<string, Buffer | string> = {};
  const entries: Record<string, object[]> = {};
  for (const { name, version, files } of charts) {
    const file = `${name}-${version}.tgz`;
    const archive = tgz(under(name, chartFiles(name, version, files)), mtime);
    served[file] = archive;
    entries[name] = [...(entries[name] ?? []), { name, version, urls: [file], digest: sha256(archive).slice(7) }];
  }
  return { ...served, "index.yaml": JSON.stringify({ apiVersion: "v1", entries }) };
}
