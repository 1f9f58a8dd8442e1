// A patch made in another repository has paths such as `packages/web/templates/x.yaml`. This file finds that prefix.
import { basename, dirname } from "node:path/posix";
import { KubegraftError } from "../base/errors.ts";
import type { Tree } from "../base/tree.ts";
import { type FileDiff, PACKAGE_RELATIVE, pathsOf } from "./format/model.ts";
import type { ParsedPatch } from "./format/parse.ts";

/**
 * Returns the prefix to strip from a patch's paths, or `""`. `trees` are the versions that the patch may be meant for,
 * and `fits` tests whether it applies with a given prefix stripped.
 */
export function findPrefix(
  patch: ParsedPatch,
  place: string,
  trees: readonly Tree[],
  fits: (prefix: string) => boolean,
): string {
  if (patch.rooted) return "";
  const files = new Set(trees.flatMap((tree) => [...tree.keys()]));
  const folders = new Set([...files].flatMap(foldersOf));
  const paths = patch.sections.flatMap(pathsOf);
  const needed = neededFiles(patch.sections);
  if (needed.some((path) => files.has(path))) return "";

  const prefixes = commonFolders(paths);
  const chart = trees.map((tree) => tree.get("Chart.yaml")?.data.toString() ?? "").join("\n");
  // `charts/redis/values.yaml` means the subchart's file even when that is missing, never the parent's.
  const leadsInside = (prefix: string): boolean =>
    tailsOf(prefix).some((tail) => folders.has(tail)) ||
    (basename(dirname(prefix)) === "charts" && namesIn(chart, /^ *(?:- +| )(?:name|alias):/).has(basename(prefix)));
  const ambiguous = (choices: readonly string[]): KubegraftError => {
    const readings = choices.map((prefix) => stripPrefix(paths[0] ?? "", prefix)).join(" or ");
    return new KubegraftError("ambiguous-patch", `the path ${paths[0]} is ambiguous: it may mean ${readings}`, {
      place: `${place}:${(patch.sections[0]?.header.start ?? 0) + 1}`,
      hint: `Write its paths from the top of the package. If they are, put "${PACKAGE_RELATIVE}" above the first header.`,
    });
  };

  if (needed.length > 0) {
    const found = prefixes.filter((prefix) => needed.some((path) => files.has(stripPrefix(path, prefix))));
    const fitting = found.length > 1 ? found.filter(fits) : found;
    if (fitting.length > 1) throw ambiguous(fitting);
    const outside = found.filter((prefix) => !leadsInside(prefix));
    return outside.find((prefix) => fitting.includes(prefix)) ?? outside[0] ?? "";
  }

  // The patch only creates files, so folders and names are all the evidence there is.
  if (folders.has(prefixes.at(-1) ?? "")) return "";
  const outside = prefixes.filter((prefix) => !leadsInside(prefix));
  const ownNames = namesIn(chart, /^name:/).add(basename(dirname(place)));
  const named = outside.findLast((prefix) => ownNames.has(basename(prefix)));
  if (named !== undefined) return named;
  const landsInFolders = (prefix: string): boolean =>
    paths.every((path) => folders.has(foldersOf(stripPrefix(path, prefix))[0] ?? ""));
  const [first, ...others] = landsInFolders("") ? [] : outside.filter(landsInFolders);
  if (first === undefined) return "";
  if (others.length > 0 || !first.includes("/")) throw ambiguous(["", first, ...others]);
  return first;
}

export function stripPrefix(path: string, prefix: string): string {
  return prefix === "" ? path : path.slice(prefix.length + 1);
}

/** Whether a patch that only creates `paths` in `tree` could be taken for one made outside the package. */
export function couldSeemPrefixed(paths: readonly string[], tree: Tree): boolean {
  const folder = commonFolders(paths).at(-1);
  return folder !== undefined && ![...tree.keys()].some((path) => path.startsWith(`${folder}/`));
}

/** The files that must exist before the patch. */
function neededFiles(changes: readonly FileDiff[]): string[] {
  const made = new Set<string | undefined>([undefined]);
  const needed: string[] = [];
  for (const { source, target } of changes) {
    if (source !== undefined && !made.has(source)) needed.push(source);
    made.add(target);
  }
  return needed;
}

/** Returns `a` and `a/b` for `a/b/c`. */
function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** Returns `a/b` and `b` for `a/b`. */
function tailsOf(path: string): string[] {
  return [path, ...foldersOf(path).map((folder) => stripPrefix(path, folder))];
}

function commonFolders(paths: readonly string[]): string[] {
  return foldersOf(paths[0] ?? "").filter((folder) => paths.every((path) => path.startsWith(`${folder}/`)));
}

function namesIn(chart: string, field: RegExp): Set<string> {
  const lines = chart.split("\n").filter((line) => field.test(line));
  return new Set(lines.flatMap((line) => /:\s*["']?([\w.-]+)/.exec(line)?.[1] ?? []));
}
