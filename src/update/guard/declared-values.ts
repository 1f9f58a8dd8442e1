// The keys that a chart declares in its values.yaml. Charts read many keys that they do not declare, so this only
// chooses what to test by rendering, and what to suggest.

import { posix } from "node:path";
import { closeTo, decodeText } from "../../base/text.ts";
import { safePath, subtree, type Tree } from "../../base/tree.ts";
import { formatPath } from "../../objects/field-path.ts";
import { type Fields, isFields, listAt, textAt, valueAt } from "../../objects/object.ts";
import { readDocuments } from "../../objects/read-yaml.ts";
import type { Release } from "../../project/clusters.ts";
import { unpackSubcharts } from "../../render/load/survey.ts";
import { type KeyPath, leavesOf, prefixesOf, startsWith } from "./set-values.ts";

/** The paths of the defaults of a package's chart and of its subcharts. */
export async function declaredKeys(tree: Tree, { renderPath }: Release): Promise<KeyPath[]> {
  return keysOf(await unpackSubcharts(subtree(tree, safePath(renderPath, "renderPath"))));
}

function keysOf(chart: Tree): KeyPath[] {
  const dependencies = listAt(read(chart, "Chart.yaml"), "dependencies");
  const folders = [...chart.keys()].filter((path) => /^charts\/[^/]+\/Chart\.yaml$/.test(path)).map(posix.dirname);
  const inherited = folders.flatMap((folder) => {
    const name = textAt(read(chart, `${folder}/Chart.yaml`), "name") ?? "";
    const aliases = dependencies
      .filter((each) => valueAt(each, "name") === name)
      .map((each) => textAt(each, "alias") ?? name);
    const keys = keysOf(subtree(chart, folder));
    const globals = keys.filter(([first]) => first === "global");
    return [
      ...globals,
      ...(aliases.length > 0 ? aliases : [name]).flatMap((alias) => keys.map((path) => [alias, ...path])),
    ];
  });
  return [...leavesOf(read(chart, "values.yaml")).map(({ path }) => path), ...inherited];
}

function read(chart: Tree, path: string): Fields {
  const [document] = readDocuments(decodeText(chart.get(path)?.data ?? Buffer.alloc(0)), path);
  return isFields(document?.value) ? document.value : {};
}

/** The shortest start of `path` that is not declared. A key below a declared leaf, such as `{}`, counts as declared. */
export function undeclaredPart(path: KeyPath, declared: readonly KeyPath[]): KeyPath | undefined {
  if (declared.some((key) => startsWith(path, key))) return undefined;
  return prefixesOf(path).find((part) => !declared.some((key) => startsWith(key, part)));
}

/** The candidate that `path` was most likely renamed to or meant as: one with its last name, or else a similar one. */
export function likelyKey(path: KeyPath, candidates: readonly KeyPath[]): string | undefined {
  const words = (key: KeyPath): string[] =>
    key.flatMap((step) => step.split(/(?=[A-Z])|[-_]/)).map((word) => word.toLowerCase());
  const wanted = new Set(words(path));
  const likeness = (key: KeyPath): number => {
    const own = new Set(words(key));
    return [...own].filter((word) => wanted.has(word)).length / Math.max(own.size, wanted.size);
  };
  // A candidate may be a free map such as `resources: {}`, so the rest of the path is carried below it.
  const moved = candidates.flatMap((key) => {
    const at = path.lastIndexOf(key.at(-1) ?? "");
    return at < 0 ? [] : [[...key, ...path.slice(at + 1)]];
  });
  const others = [...moved, ...candidates].filter((key) => formatPath(key) !== formatPath(path));
  const [best] = others.toSorted((a, b) => likeness(b) - likeness(a));
  const slip = closeTo(formatPath(path), others.map(formatPath));
  return best && likeness(best) >= 0.5 && (likeness(best) > 0.5 || !slip) ? formatPath(best) : slip;
}
