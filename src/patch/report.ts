// Words the reasons and conflicts that the user sees for a patch.
import { plural } from "../base/text.ts";
import { winsLine } from "./format/wins.ts";
import type { TreeMerge } from "./merge/trees.ts";
import type { FileHunkResult } from "./strict/apply.ts";
import type { PatchConflict, PatchFile } from "./types.ts";

const MOST_REASONS = 8;
const MOST_PROBLEMS = 5;

export interface PatchProblem {
  readonly path: string;
  readonly hunk?: number | undefined;
  readonly problem: string;
}

export function conflictOf(
  patch: PatchFile,
  problems: readonly PatchProblem[],
  marked: PatchConflict["marked"],
): PatchConflict {
  const messages = problems.map(
    ({ path, hunk, problem }) => `${patch.name}: ${path}${hunk === undefined ? "" : `, hunk ${hunk}`}: ${problem}`,
  );
  return {
    verdict: "conflict",
    message: shorten(messages, MOST_PROBLEMS, "more conflict").join("\n"),
    marked,
    paths: [...new Set(problems.map(({ path }) => path))],
  };
}

/** Tells how to let the patch win, if the conflicts are in prose, a dashboard or a file that the patch has forked. */
export function withWinsHint(conflict: PatchConflict, patch: PatchFile, { conflicts }: TreeMerge): PatchConflict {
  const forks = conflicts.filter(({ path, forked }) => forked || /\.(md|txt|json)$|dashboard/i.test(path));
  if (forks.length === 0) return conflict;
  const line = winsLine([...new Set(forks.map(({ path }) => path))]);
  const hint = `To keep the patch's lines at every upgrade, put this line above the first header of ${patch.place}:`;
  return { ...conflict, message: `${conflict.message}\n${hint}\n  ${line}` };
}

export function fewReasons(reasons: readonly string[]): string[] {
  return shorten([...new Set(reasons)], MOST_REASONS, "more note");
}

export function offsetReasons(results: readonly FileHunkResult[]): string[] {
  return results.flatMap((result) => {
    if (result.kind !== "applied" || !result.site?.offset) return [];
    const { start, offset } = result.site;
    const distance = `${offset > 0 ? "+" : "-"}${plural(Math.abs(offset), "line")}`;
    return `${result.path}: hunk ${result.hunk} is at line ${start + 1} (offset ${distance})`;
  });
}

export function presentReasons(results: readonly FileHunkResult[]): string[] {
  return results
    .filter(({ kind }) => kind === "present")
    .map(({ path, hunk }) => `${path}: upstream already has ${hunk === undefined ? "this change" : `hunk ${hunk}`}`);
}

/** Explains why a patch no longer applies as written, for a merge that has no notes of its own. */
export function contextReasons(results: readonly FileHunkResult[]): string[] {
  const reasons = results
    .filter(({ kind }) => kind !== "applied")
    .map(({ path, hunk }) => `${path}: upstream changed or repeated the context${hunk ? ` of hunk ${hunk}` : ""}`);
  return reasons.length > 0 ? reasons : ["its context alone would now give another result"];
}

export function renameReasons({ renames }: TreeMerge): string[] {
  return [...renames].map(([from, to]) => `${from} was renamed to ${to}`);
}

function shorten(items: readonly string[], most: number, noun: string): string[] {
  return items.length > most ? [...items.slice(0, most), `and ${plural(items.length - most, noun)}`] : [...items];
}
