import { KubegraftError } from "../base/errors.ts";
import { assertPortable, type Tree, treeDigest } from "../base/tree.ts";
import type { PackageConfig } from "../project/config/schema.ts";
import type { LockedPackage } from "../project/lock-schema.ts";
import type { Subchart } from "../sources/chart.ts";
import { fetchSources } from "../sources/fetch.ts";
import { withoutDropped } from "../sources/pinning.ts";
import type { FetchOptions, SourceContext } from "../sources/source.ts";
import { prepareTree } from "./index.ts";
import { discardsSubchart } from "./remove.ts";

/** Fetches a package and its chart dependencies and runs its `prepare` steps, but no patches. Writes nothing. */
export async function fetchPackage(
  config: Pick<PackageConfig, "source" | "prepare" | "renderPath">,
  previous: LockedPackage | undefined,
  options: FetchOptions,
  context: SourceContext,
): Promise<{ tree: Tree; locked: LockedPackage }> {
  const skip = (subchart: Subchart): boolean => discardsSubchart(config.prepare, subchart);
  const fetched = await fetchSources(config.source, previous, { ...options, skip }, context);
  const prepared = prepareTree(fetched.tree, config.prepare, fetched.version, config.renderPath);
  // Fetching has already dropped files such as .gitignore, but a step can give another file such a name.
  const tree = withoutDropped(prepared);
  if (tree.size === 0) throw new KubegraftError("empty-source", "the `prepare` steps leave no files");
  assertPortable(tree);
  return { tree, locked: { ...fetched.pins, tree: treeDigest(tree) } };
}
