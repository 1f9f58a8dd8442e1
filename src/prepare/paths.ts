import { posix } from "node:path";
import picomatch from "picomatch";
import { KubegraftError } from "../base/errors.ts";
import { nearest } from "../base/text.ts";
import { safePath, type Tree } from "../base/tree.ts";

/** Returns `a`, `a/b` and `a/b/c` for `a/b/c`. */
function withFolders(path: string): string[] {
  return path.split("/").map((_, index, parts) => parts.slice(0, index + 1).join("/"));
}

/** Matches a path when the pattern, taken literally or as a glob, names it or a folder that it is in. */
export function pathMatcher(pattern: string): (path: string) => boolean {
  const literal = safePath(pattern, "the path");
  if (literal === "") return () => true;
  const glob = picomatch(literal, { dot: true, nonegate: true, windows: false });
  return (path) => withFolders(path).some((part) => part === literal || glob(part));
}

/** Lists the files that a pattern matches, and throws if there are none. */
export function matchFiles(tree: Tree, pattern: string): string[] {
  const paths = [...tree.keys()].filter(pathMatcher(pattern));
  if (paths.length === 0) throw matchedNoPath(tree, pattern);
  return paths;
}

export function matchedNoPath(tree: Tree, pattern: string): KubegraftError {
  const paths = [...new Set([...tree.keys()].flatMap(withFolders))];
  // The usual mistake is the right name in the wrong folder.
  const hasName = picomatch(`**/${posix.basename(pattern)}`, { dot: true });
  const elsewhere = paths.filter((path) => hasName(path));
  const near = nearest(pattern, elsewhere.length > 0 ? elsewhere : paths);
  return new KubegraftError("step-unmatched", `${pattern} matches no file`, {
    hint: near.length > 0 ? `The nearest are ${near.join(", ")}.` : "The package has no files left.",
  });
}

/** The part of a glob before its first wildcard. */
export function globBase(pattern: string): string {
  return picomatch.scan(pattern).base;
}
