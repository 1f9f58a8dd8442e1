import {
  closeSync,
  constants,
  fchmodSync,
  fchownSync,
  fstatSync,
  fsyncSync,
  lchownSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmdirSync,
  type Stats,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { posix } from "node:path";
import { inFolder, type ResolvedPath, unusable, type WalkOptions, walk } from "./walk.ts";

export interface FileOwner {
  readonly uid: number;
  readonly gid: number;
}

/** The content of a file or a link. Without an `owner`, a new entry belongs to the agent's user. */
export type DiskEntry = { readonly owner?: FileOwner | undefined } & (
  | { readonly data: Buffer; readonly mode: number }
  | { readonly link: string }
);

/** One name is enough, because changes are made one at a time. The next change removes what a crash left behind. */
const TEMPORARY_NAME = ".kubegraft.tmp";

const LARGEST_FILE_MIB = 64;
const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK } = constants;

/** Access to the host's files. No path can leave the root. Each change is atomic, and synced before it returns. */
export class Disk {
  constructor(readonly root: string) {}

  locate(path: string, options: WalkOptions = {}): Pick<ResolvedPath, "path" | "missing"> {
    return walk(this.root, path, options, ({ path, missing }) => ({ path, missing }));
  }

  stat(path: string): Stats | undefined {
    return this.#at(path, { follow: true }, (entry) => lstatSync(entry));
  }

  list(path: string): string[] {
    return this.#at(path, { follow: true }, (entry) => readdirSync(entry)) ?? [];
  }

  read(path: string, options: WalkOptions = {}): DiskEntry | undefined {
    return this.#at(path, options, (entry, found) => {
      if (found.isSymbolicLink()) return { link: readlinkSync(entry), owner: ownerOf(found) };
      if (!found.isFile()) throw unusable(path, found.isDirectory() ? "it is a folder" : "it is not a regular file");
      return withOpen(entry, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, (file) => {
        const opened = fstatSync(file);
        if (opened.size > LARGEST_FILE_MIB * 2 ** 20) throw unusable(path, `it is over ${LARGEST_FILE_MIB} MiB`);
        return { data: readFileSync(file), mode: opened.mode & 0o7777, owner: ownerOf(opened) };
      });
    });
  }

  /** Returns a file's bytes, following any links. */
  data(path: string): Buffer | undefined {
    const entry = this.read(path, { follow: true });
    return entry && "data" in entry ? entry.data : undefined;
  }

  write(path: string, entry: DiskEntry): void {
    this.writeTemporary(path, entry);
    this.commit(path);
  }

  /** Writes the entry to a temporary file beside `path`, and returns that file's path. `commit` moves it into place. */
  writeTemporary(path: string, entry: DiskEntry): string {
    this.#change(path, (temporary) => {
      if ("link" in entry) {
        symlinkSync(entry.link, temporary);
        if (entry.owner) lchownSync(temporary, entry.owner.uid, entry.owner.gid);
      } else {
        withOpen(temporary, "wx", (file) => {
          writeFileSync(file, entry.data);
          seal(file, entry.mode, entry.owner);
        });
      }
    });
    return posix.join(posix.dirname(path), TEMPORARY_NAME);
  }

  commit(path: string): void {
    walk(this.root, path, {}, ({ folder, name }) => {
      if (folder === undefined) throw unusable(path, "its folder is gone");
      renameSync(inFolder(folder, TEMPORARY_NAME), inFolder(folder, name));
      fsyncSync(folder);
    });
  }

  makeFolder(path: string, mode: number, owner?: FileOwner): void {
    if (this.stat(path)) return;
    this.#change(path, (temporary) => {
      mkdirSync(temporary, 0o700);
      withOpen(temporary, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, (folder) => seal(folder, mode, owner));
    });
    this.commit(path);
  }

  remove(path: string): void {
    this.#at(path, {}, (entry, found, folder) => {
      if (found.isDirectory()) throw unusable(path, "it is a folder");
      unlinkSync(entry);
      fsyncSync(folder);
    });
  }

  /** Removes a folder, unless it is not empty. */
  removeFolder(path: string): void {
    this.#at(path, {}, (entry, found, folder) => {
      if (!found.isDirectory() || readdirSync(entry).length > 0) return;
      rmdirSync(entry);
      fsyncSync(folder);
    });
  }

  /** Removes what an unfinished change of `path` left beside it. */
  discardTemporary(path: string): void {
    this.#at(posix.join(posix.dirname(path), TEMPORARY_NAME), {}, (entry, found) =>
      found.isDirectory() ? rmdirSync(entry) : unlinkSync(entry),
    );
  }

  #change(path: string, make: (temporary: string) => void): void {
    this.discardTemporary(path);
    try {
      walk(this.root, path, {}, ({ folder }) => {
        if (folder === undefined) throw unusable(path, "its folder is gone");
        make(inFolder(folder, TEMPORARY_NAME));
      });
    } catch (error) {
      // Remove the partial file, which may hold the disk's last free blocks.
      this.discardTemporary(path);
      throw error;
    }
  }

  #at<T>(path: string, options: WalkOptions, use: (entry: string, found: Stats, folder: number) => T): T | undefined {
    return walk(this.root, path, options, ({ folder, name }) => {
      if (folder === undefined) return undefined;
      const found = lstatSync(inFolder(folder, name), { throwIfNoEntry: false });
      return found && use(inFolder(folder, name), found, folder);
    });
  }
}

function ownerOf({ uid, gid }: Stats): FileOwner {
  return { uid, gid };
}

/** Sets the owner and the mode, and syncs. The owner comes first, because setting it clears the set-user-ID bit. */
function seal(file: number, mode: number, owner: FileOwner | undefined): void {
  if (owner) fchownSync(file, owner.uid, owner.gid);
  fchmodSync(file, mode);
  fsyncSync(file);
}

function withOpen<T>(path: string, flags: number | string, use: (file: number) => T): T {
  const file = openSync(path, flags, 0o600);
  try {
    return use(file);
  } finally {
    closeSync(file);
  }
}
