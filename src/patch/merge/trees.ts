import { plural } from "../../base/text.ts";
import { changedPaths, sameFile, type Tree, type TreeFile } from "../../base/tree.ts";
import { expectedAndFound, markConflict, showable } from "../markers.ts";
import { findRenames } from "../renames.ts";
import { isBinary, joinLines } from "../text/lines.ts";
import type { SideLabels } from "../types.ts";
import type { FileConflict } from "./disputes.ts";
import { type FileMerge, mergeFile } from "./file.ts";
import { pick } from "./form.ts";
import { discardNote } from "./settle.ts";

export interface TreeConflict extends FileConflict {
  /** The file that holds the markers. */
  readonly path: string;
  /** The same file's path in our tree. */
  readonly ourPath: string;
}

export interface TreeMerge {
  readonly tree: Tree;
  /** The files that we changed and they renamed, from old path to new. */
  readonly renames: ReadonlyMap<string, string>;
  readonly notes: readonly string[];
  readonly doubts: readonly string[];
  readonly discards: readonly string[];
  readonly conflicts: readonly TreeConflict[];
}

type SideFiles = Readonly<Record<keyof SideLabels, TreeFile | undefined>>;
type PathMerge = Omit<FileMerge, "data"> & { readonly file: TreeFile | undefined };

/**
 * Applies our changes from `base` on top of `theirs`, following renames on both sides. `wins` says in which files
 * conflicts take our side.
 */
export function mergeChanges(
  base: Tree,
  ours: Tree,
  theirs: Tree,
  labels: SideLabels,
  wins?: (path: string) => boolean,
): TreeMerge {
  const changed = new Set(changedPaths(base, ours));
  const ourRenames = findRenames(base, ours);
  const renames = findRenames(base, theirs, (path) => changed.has(path));
  const arrivals = new Set(ourRenames.values());

  const tree = new Map(theirs);
  const merges: (PathMerge & { path: string; ourPath: string })[] = [];
  for (const basePath of changed) {
    if (arrivals.has(basePath)) continue;
    const [ourPath, theirPath] = [ourRenames.get(basePath) ?? basePath, renames.get(basePath) ?? basePath];
    const path = pick(basePath, ourPath, theirPath);
    const files: SideFiles = { base: base.get(basePath), ours: ours.get(ourPath), theirs: theirs.get(theirPath) };

    let merge: PathMerge;
    if (path !== theirPath && theirPath !== basePath) {
      merge = conflictOver(files, `one side renames ${basePath} to ${ourPath} and the other to ${theirPath}`, labels);
    } else if (path !== theirPath && theirs.has(path)) {
      merge = conflictOver({ ...files, theirs: theirs.get(path) }, `both sides put a file at ${path}`, labels);
    } else if (path !== ourPath && ours.has(path)) {
      merge = conflictOver(files, `both sides put a file at ${path}`, labels);
    } else {
      merge = mergePath(path, files, labels, wins !== undefined && [basePath, path].some(wins));
    }
    tree.delete(theirPath);
    merges.push({ ...merge, path, ourPath });
  }
  // Conflicts go in last, so that nothing overwrites their markers.
  for (const { path, file } of merges.toSorted((a, b) => a.conflicts.length - b.conflicts.length)) {
    if (file) tree.set(path, file);
  }
  return {
    tree,
    renames,
    notes: merges.flatMap(({ notes }) => notes),
    doubts: merges.flatMap(({ doubts }) => doubts),
    discards: merges.flatMap(({ discards }) => discards),
    conflicts: merges.flatMap(({ conflicts, path, ourPath }) => conflicts.map((one) => ({ ...one, path, ourPath }))),
  };
}

function mergePath(path: string, files: SideFiles, labels: SideLabels, weWin: boolean): PathMerge {
  const { base, ours, theirs } = files;
  const clean = (file: TreeFile | undefined, ...notes: string[]): PathMerge => ({
    file,
    notes,
    doubts: [],
    discards: [],
    conflicts: [],
  });
  const contested = (problem: string): PathMerge => {
    if (!weWin) return conflictOver(files, problem, labels);
    const whole = { base: showable(base?.data), theirs: showable(theirs?.data) };
    const discard = !theirs
      ? `${path}: the patch wins, which keeps a file of ${plural(whole.base.length, "line")} that ${labels.theirs} removed`
      : isBinary(theirs.data)
        ? `${path}: the patch wins, which discards the binary file of ${labels.theirs}`
        : discardNote(path, labels.theirs, [whole]);
    return { ...clean(ours), discards: [discard] };
  };
  if (sameFile(base, theirs)) return clean(ours);
  if (sameFile(ours, theirs)) return clean(theirs, `${path}: ${labels.theirs} has made this change too`);
  if (!theirs) return contested(`the file does not exist in ${labels.theirs}`);
  if (!ours) return contested(`it deletes a file that ${labels.theirs} changed`);

  const executable = pick(base?.executable ?? false, ours.executable, theirs.executable);
  if (ours.data.equals(theirs.data) || base?.data.equals(ours.data)) return clean({ data: theirs.data, executable });
  if (!base) return contested("both sides create this file, with different content");
  if (base.data.equals(theirs.data)) return clean({ data: ours.data, executable });
  if ([base, ours, theirs].some(({ data }) => isBinary(data))) {
    return contested("both sides change this binary file");
  }
  const { data, ...rest } = mergeFile(path, { base: base.data, ours: ours.data, theirs: theirs.data }, labels, weWin);
  return { ...rest, file: { data, executable } };
}

/** Returns a conflict in which the whole file goes between the markers. */
function conflictOver(files: SideFiles, problem: string, labels: SideLabels): PathMerge {
  const [base, ours, theirs] = [showable(files.base?.data), showable(files.ours?.data), showable(files.theirs?.data)];
  return {
    file: {
      data: joinLines(markConflict({ base, ours, theirs }, labels)),
      executable: (files.ours ?? files.theirs)?.executable ?? false,
    },
    notes: [],
    doubts: [],
    discards: [],
    conflicts: [
      { line: 0, problem: `${problem}\n${expectedAndFound(base, theirs, 0)}`, displaced: false, forked: false },
    ],
  };
}
