import type { Tree } from "../../base/tree.ts";
import { CONFIG_FILE, LOCK_FILE } from "../../project/layout.ts";

/** The parts of a project whose files a side lists. */
export const LISTED = ["rendered", "patches", "charts", CONFIG_FILE, LOCK_FILE];

/** One of the two states of a project that a review compares. Paths are relative to the project's folder. */
export interface ReviewSide {
  readonly label: string;
  /** The project's folder, if this side is on disk. */
  readonly root?: string;
  /** Maps each listed path to git's blob id. A file with the same id on both sides need not be read. */
  readonly files: ReadonlyMap<string, string>;
  /** Reads files, whether or not they are listed. Files that do not exist are left out. */
  read(paths: readonly string[]): Promise<Map<string, Buffer>>;
  /** Reads all files below a folder. A folder that does not exist has none. */
  tree(folder: string): Promise<Tree>;
}

/** Returns the listed paths that only one side has, or whose content differs. */
export function differingPaths(before: ReviewSide, after: ReviewSide): string[] {
  const paths = new Set([...before.files.keys(), ...after.files.keys()]);
  return [...paths].filter((path) => before.files.get(path) !== after.files.get(path)).sort();
}
