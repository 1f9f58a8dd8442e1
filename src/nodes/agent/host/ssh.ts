import { KubegraftError } from "../../../base/errors.ts";
import type { Disk, DiskEntry, FileOwner } from "./disk.ts";
import { commandFailure, type Programs } from "./programs.ts";
import { unusable } from "./walk.ts";

const NO_SUCH_USER = 2;

/** sshd ignores a file that has one of these bits. */
export const WRITABLE_BY_OTHERS = 0o022;

export interface KeyFile {
  readonly path: string;
  readonly owner: FileOwner;
}

/** Locates a user's `authorized_keys` through the host's `getent`, because users may be in a directory service. */
export async function keyFileOf(programs: Programs, user: string): Promise<KeyFile> {
  const ended = await programs.attempt("getent", "passwd", "--", user);
  if (ended.status !== 0 && ended.status !== NO_SUCH_USER) throw commandFailure(ended);
  const [name, , uid, gid, , home] = ended.stdout.split(":");
  if (name !== user) throw new KubegraftError("no-such-user", `the node has no user ${user} to give SSH keys to`);
  if (!home?.startsWith("/")) throw new KubegraftError("no-such-user", `the user ${user} has no home folder`);
  return { path: `${home}/.ssh/authorized_keys`, owner: { uid: Number(uid), gid: Number(gid) } };
}

/** Reads a key file. `path` has already been resolved, so a link here is refused: the user has swapped it in since. */
export function readKeyFile(disk: Disk, path: string): Extract<DiskEntry, { data: Buffer }> | undefined {
  const entry = disk.read(path);
  if (entry && "link" in entry) throw unusable(path, "it is a link");
  return entry;
}

export function keysIn(data: Buffer | undefined): string[] {
  return (data?.toString() ?? "").split("\n").map((line) => line.trim());
}

/** Removes and adds keys in the bytes of a key file. Every other line stays byte for byte as it was. */
export function withKeys(data: Buffer | undefined, removed: readonly string[], added: readonly string[]): Buffer {
  const lines = (data?.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? []).map((line) => Buffer.from(line, "latin1"));
  const kept = Buffer.concat(lines.filter((line) => !removed.includes(line.toString().trim())));
  const present = keysIn(kept);
  const text = added.map((key) => (present.includes(key) ? "" : `${key}\n`)).join("");
  const unended = text !== "" && kept.length > 0 && kept.at(-1) !== 0x0a;
  return Buffer.concat([kept, Buffer.from(unended ? `\n${text}` : text)]);
}
