import { posix } from "node:path";
import { KubegraftError } from "../base/errors.ts";
import { safePath, sameFile, type Tree } from "../base/tree.ts";
import type { PrepareStepOf } from "../project/config/upstream.ts";
import { globBase, matchFiles } from "./paths.ts";

type FromTo = PrepareStepOf<"move">["move"];

/** Moves or copies a file, a folder's content or a glob's matches. */
export function transfer(tree: Tree, step: FromTo, how: "move" | "copy"): Tree {
  const paths = new Set(matchFiles(tree, step.from));
  const destinationOf = destinations(tree, step);
  const result = new Map([...tree].filter(([path]) => how === "copy" || !paths.has(path)));
  for (const [path, file] of tree) {
    if (!paths.has(path)) continue;
    const destination = destinationOf(path);
    if (destination === path) throw new KubegraftError("step-failed", `${path} is already there`);
    if (!sameFile(result.get(destination) ?? file, file)) {
      throw new KubegraftError("step-failed", `${path} would overwrite ${destination}`, {
        hint: `If that is meant, \`remove\` ${destination} in an earlier step.`,
      });
    }
    result.set(destination, file);
  }
  return result;
}

function destinations(tree: Tree, step: FromTo): (path: string) => string {
  const from = safePath(step.from, "the path");
  const to = safePath(step.to, "the path");
  const isFolder = (folder: string): boolean =>
    folder === "" || [...tree.keys()].some((path) => path.startsWith(`${folder}/`));

  if (tree.has(from)) return () => (step.to.endsWith("/") || isFolder(to) ? posix.join(to, posix.basename(from)) : to);
  const base = isFolder(from) ? from : globBase(from);
  return (path) => posix.join(to, posix.relative(`/${base}`, `/${path}`));
}
