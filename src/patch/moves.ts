import { changedPaths, type Tree } from "../base/tree.ts";
import { inSameItems } from "./merge/items.ts";
import type { TreeMerge } from "./merge/trees.ts";
import type { YamlNode } from "./merge/yaml-node.ts";
import { isYaml, YamlStructure } from "./merge/yaml-structure.ts";
import { type AppliedPatch, appliedWhole, sitesIn } from "./strict/apply.ts";
import { splitLines } from "./text/lines.ts";

/**
 * Whether a merge's conflicts come only from reordered blocks, such as objects or containers, which a merge sees as
 * removed and added again. That is so if the patch still applies exactly (`fresh`), and each of its lines lands in a
 * block with the same unique address and the same keys as before (`old`).
 */
export function followsMovedBlocks(
  merge: TreeMerge,
  before: Tree,
  old: AppliedPatch,
  after: Tree,
  fresh: AppliedPatch,
): boolean {
  const paths = new Set(merge.conflicts.map(({ path }) => path));
  if (!appliedWhole(fresh) || !merge.conflicts.every(({ displaced, path }) => displaced && isYaml(path))) return false;
  if (changedPaths(merge.tree, fresh.tree).some((path) => !paths.has(path))) return false;

  return [...paths].every((path) => {
    const [oldFile, newFile] = [before.get(path), after.get(path)];
    if (!oldFile || !newFile) return false;
    const was = new YamlStructure(splitLines(oldFile.data));
    const is = new YamlStructure(splitLines(newFile.data), was);
    const newSites = sitesIn(fresh, path);
    const pairs = sitesIn(old, path).flatMap(({ start, end }, hunk) =>
      Array.from({ length: end - start }, (_, step) => ({
        from: was.at(start + step).at(-1)?.parent,
        to: is.at((newSites[hunk]?.start ?? Number.NaN) + step).at(-1)?.parent,
      })),
    );
    const blocks = new Map(pairs.flatMap(({ from, to }) => (from && from.kind !== "file" ? [[from, to]] : [])));
    return (
      blocks.size > 0 &&
      [...blocks].every(([from, to]) => {
        const { address } = from;
        const isOnlyOne = was.count(address) === 1 && is.count(address) === 1;
        return isOnlyOne && address === to?.address && childLabels(from) === childLabels(to) && inSameItems(from, to);
      })
    );
  });
}

function childLabels(node: YamlNode | undefined): string {
  return JSON.stringify(node?.children.map(({ label }) => label).sort());
}
