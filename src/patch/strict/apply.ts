import { meter } from "../../base/limits.ts";
import { nearest } from "../../base/text.ts";
import type { Tree, TreeFile } from "../../base/tree.ts";
import { applyDelta } from "../format/binary.ts";
import { type FileDiff, hasBlobId, newSide, oldSide, pathOf } from "../format/model.ts";
import { expectedAndFound, markConflict, showable } from "../markers.ts";
import { joinLines, type Lines, sameLines, splitLines, withoutEnd } from "../text/lines.ts";
import type { SideLabels } from "../types.ts";
import { applyHunks, type HunkResult, type HunkSite } from "./hunks.ts";
import type { LineTrust } from "./place.ts";

export type FileHunkResult = HunkResult & { readonly path: string };

export interface AppliedPatch {
  /** The patched files, with conflict markers where a hunk failed. */
  readonly tree: Tree;
  readonly results: readonly FileHunkResult[];
}

interface PatchedFile {
  readonly data: Buffer | undefined;
  readonly results: readonly HunkResult[];
}

/** Suggestions for a missing file are limited: each one scans every path, and only the first conflicts are shown. */
const MOST_SUGGESTIONS = 5;
const EMPTY = Buffer.alloc(0);
const APPLIED: HunkResult = { kind: "applied" };
const PRESENT: HunkResult = { kind: "present" };

/** Applies a patch's sections in turn, with no knowledge of an older version. */
export function applyChanges(
  changes: readonly FileDiff[],
  original: Tree,
  trust: LineTrust,
  labels: SideLabels,
): AppliedPatch {
  const tree = new Map(original);
  const results: FileHunkResult[] = [];
  const countBytes = meter("patchedBytes", labels.ours);
  let suggestions = MOST_SUGGESTIONS;
  const similarTo = (path: string): string | undefined =>
    suggestions-- > 0 ? nearest(path, tree.keys(), 1)[0] : undefined;
  for (const change of changes) {
    const { source, copy } = change;
    const path = pathOf(change);
    // git copies a file as it was before the patch.
    const file = source === undefined ? undefined : (copy ? original : tree).get(source);
    const occupant = path === source ? undefined : tree.get(path);
    const patched = changeFile(change, file, occupant, similarTo, trust, labels);
    countBytes(patched.data?.length ?? 0);

    const wasExecutable = (occupant ?? file)?.executable ?? false;
    const executable = change.executable ?? wasExecutable;
    const isRename = source !== undefined && source !== path && !copy;
    if (isRename || executable !== wasExecutable) results.push({ ...APPLIED, path });
    else if (patched.results.length === 0) results.push({ ...(source === path ? PRESENT : APPLIED), path });
    for (const result of patched.results) results.push({ ...result, path });

    if (isRename) tree.delete(source);
    if (patched.data) tree.set(path, { data: patched.data, executable });
    else tree.delete(path);
  }
  return { tree, results };
}

export function appliedWhole({ results }: AppliedPatch): boolean {
  return results.every(({ kind }) => kind === "applied");
}

/** Returns where each applied hunk of a file landed, in the patch's order. */
export function sitesIn({ results }: AppliedPatch, path: string): (HunkSite & { hunk: number | undefined })[] {
  return results.flatMap((result) =>
    result.path === path && result.kind === "applied" && result.site ? { ...result.site, hunk: result.hunk } : [],
  );
}

/** Applies one section. `file` is the file that it reads, and `occupant` is any other file at the path it writes. */
function changeFile(
  change: FileDiff,
  file: TreeFile | undefined,
  occupant: TreeFile | undefined,
  similarTo: (path: string) => string | undefined,
  trust: LineTrust,
  labels: SideLabels,
): PatchedFile {
  const expected = change.hunks.flatMap(oldSide);
  const wanted = change.hunks.flatMap(newSide);
  const fail = (problem: string, found: TreeFile | undefined, ours: Lines = wanted): PatchedFile => {
    const theirs = showable(found?.data);
    const shown = expectedAndFound(expected, theirs, 0);
    return {
      data: joinLines(markConflict({ ours, base: expected, theirs }, labels)),
      results: [{ kind: "failed", problem: `${problem}\n${shown}`, ...(change.hunks.length > 0 && { hunk: 1 }) }],
    };
  };

  // Some tools mark a new file only by its hunk, `@@ -0,0`.
  const isNew = change.source === undefined || (change.hunks[0]?.start === 0 && expected.length === 0);
  if (!file && !isNew) {
    const similar = similarTo(change.source ?? "");
    return fail(`does not fit: ${change.source} does not exist${similar ? ` (nearest: ${similar})` : ""}`, undefined);
  }

  const data = file?.data ?? EMPTY;
  const isProven = hasBlobId(data, change.sourceId);
  if (change.target === undefined) {
    const isWhole =
      isProven || (!change.binary && sameLines(splitLines(data).map(withoutEnd), expected.map(withoutEnd)));
    return isWhole ? { data: undefined, results: [APPLIED] } : fail("deletes a file that has other content", file);
  }

  let patched: PatchedFile;
  if (!change.binary) {
    const { lines, results } = applyHunks(change.hunks, splitLines(data), isProven ? "proven" : trust, labels);
    patched = { data: joinLines(lines), results };
  } else if (file && hasBlobId(data, change.targetId)) {
    patched = { data, results: [PRESENT] };
  } else {
    const content = change.binary.kind === "literal" ? change.binary.data : applyDelta(data, change.binary.data);
    if (!content || (file && !isProven))
      return fail("changes a binary file that has other content", file, showable(content));
    patched = { data: content, results: [APPLIED] };
  }

  if (!occupant) return file ? patched : { ...patched, results: [APPLIED] };
  if (patched.data?.equals(occupant.data)) return { data: occupant.data, results: [PRESENT] };
  return fail("creates a file that already exists with other content", occupant, showable(patched.data));
}
