import { CONFIG_FILE, LOCK_FILE } from "../../project/layout.ts";

/** The parts of a project whose files a side lists. */
export const LISTED = ["rendered", "patches", "charts", CONFIG_FILE, LOCK_FILE];

/** One version of a project. Paths are relative to its folder. */
export interface Side {
  readonly label: string;
  /** Git's blob id by path. Files with the same id need no reading. */
  readonly files: ReadonlyMap<string, string>;
  /** Reads any files, listed or not. Those that do not exist are left out. */
  read(paths: readonly string[]): Promise<Map<string, Buffer>>;
}

export function emptySide(label: string): Side {
  return { label, files: new Map(), read: async () => new Map() };
}

/** The listed paths that only one side has, or that differ. */
export function differingPaths(before: Side, after: Side): string[] {
  const paths = new Set([...before.files.keys(), ...after.files.keys()]);
  return [...paths].filter((path) => before.files.get(path) !== after.files.get(path)).sort();
}
