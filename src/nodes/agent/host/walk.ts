// Resolves paths inside the host's root, safely against links. Node has no `openat`, but a path below /proc/self/fd
// does the same job: it starts at an open folder, so nobody can swap in a link between a check and a use.

import { closeSync, constants, fstatSync, lstatSync, openSync, readlinkSync } from "node:fs";
import { KubegraftError, systemCode } from "../../../base/errors.ts";

const MOST_LINKS = 40;
const FOLDER = constants.O_RDONLY | constants.O_DIRECTORY;

export interface ResolvedPath {
  /** The path on the host, with every link among its folders resolved. */
  readonly path: string;
  /** The folders of `path` that do not exist, outermost first. */
  readonly missing: readonly string[];
  /** The file descriptor of the parent folder, unless that folder is missing. */
  readonly folder: number | undefined;
  readonly name: string;
}

export interface WalkOptions {
  /** Whether to follow the last part of the path too, if it is a link. */
  readonly follow?: boolean;
}

/** A path for `node:fs` to an entry of an open folder. */
export function inFolder(folder: number, name: string): string {
  return `/proc/self/fd/${folder}/${name}`;
}

/** Resolves `path` as if `root` were `/`, and calls `use`. The file descriptor is valid only during that call. */
export function walk<T>(root: string, path: string, { follow }: WalkOptions, use: (resolved: ResolvedPath) => T): T {
  const top = openSync(root, FOLDER);
  const entered: { name: string; folder: number }[] = [];
  const leave = (count: number): void => {
    for (const { folder } of entered.splice(-count)) closeSync(folder);
  };
  const pathTo = (...names: string[]): string => `/${[...entered.map(({ name }) => name), ...names].join("/")}`;
  const ahead = partsOf(path);
  let links = 0;
  try {
    for (let name = ahead.shift(); name !== undefined; name = ahead.shift()) {
      if (name === "..") {
        leave(1);
        continue;
      }
      const folder = entered.at(-1)?.folder ?? top;
      const last = ahead.length === 0;
      const found = lstatSync(inFolder(folder, name), { throwIfNoEntry: false });
      if (found?.isSymbolicLink() && (follow || !last)) {
        // Whoever owns a link, or its folder, decides where it leads.
        if (![found, fstatSync(folder)].every(({ uid }) => uid === 0 || uid === fstatSync(top).uid))
          throw unusable(path, `${pathTo(name)} is a link that a user other than root controls`);
        if (++links > MOST_LINKS) throw unusable(path, "its links form a loop");
        const target = readlinkSync(inFolder(folder, name));
        if (target.startsWith("/")) leave(entered.length);
        ahead.unshift(...partsOf(target));
      } else if (last) {
        return use({ path: pathTo(name), missing: [], folder, name });
      } else if (found?.isDirectory()) {
        entered.push({ name, folder: openSync(inFolder(folder, name), FOLDER | constants.O_NOFOLLOW) });
      } else if (found || ahead.includes("..")) {
        throw unusable(path, `${pathTo(name)} is not a folder`);
      } else {
        const names = [name, ...ahead];
        const missing = ahead.map((_, index) => pathTo(...names.slice(0, index + 1)));
        return use({ path: pathTo(...names), missing, folder: undefined, name: ahead.at(-1) ?? name });
      }
    }
    throw unusable(path, "it is a folder");
  } catch (error) {
    // The system's message names a file descriptor, which tells the reader nothing.
    if (systemCode(error) === undefined) throw error;
    throw new KubegraftError("host-file", `${path}: ${(error as Error).message.split(",")[0]}`, { cause: error });
  } finally {
    leave(entered.length);
    closeSync(top);
  }
}

export function unusable(path: string, reason: string): KubegraftError {
  return new KubegraftError("host-path", `${path} cannot be used: ${reason}`);
}

function partsOf(path: string): string[] {
  return path.split("/").filter((part) => part !== "" && part !== ".");
}
