import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { builtinScope } from "../objects/builtin.ts";
import { groupKindOf, groupOf, identityOf } from "../objects/object.ts";
import { sortedSet } from "./collections.ts";
import type { Both, ClusterDiff, Pair, Placed } from "./model.ts";
import { clusterOf, type RenderedReader } from "./rendered.ts";
import { isRbac } from "./rights.ts";
import { isNodeConfig } from "./risks/index.ts";
import type { Side } from "./sides/side.ts";
import { syncedFolder } from "./units.ts";

/** `paths` are the cluster's files that differ. Others are read only where a change cannot be judged without them. */
export async function diffCluster(
  name: string,
  paths: readonly string[],
  sides: Both<Side>,
  reader: RenderedReader,
): Promise<ClusterDiff> {
  const [before, after] = await Promise.all([reader.read(sides.before, paths), reader.read(sides.after, paths)]);
  const pairs = pairUp(before, after);
  const differing = new Set(paths);
  const unchanged = [...sides.after.files.keys()].filter((path) => clusterOf(path) === name && !differing.has(path));
  const related = await readRelated(pairs, (kinds, wanted) => {
    const candidates = unchanged.filter((path) => mayHold(posix.basename(path), kinds));
    return reader.read(sides.after, candidates, wanted);
  });
  const known = { before: [...before, ...related], after: [...after, ...related] };
  const unitsIn = (side: Placed[]) => side.map(({ object }) => object).filter(syncedFolder);
  return { name, pairs, known, units: { before: unitsIn(known.before), after: unitsIn(known.after) } };
}

/** The objects that differ or changed unit, by identity. */
function pairUp(before: readonly Placed[], after: readonly Placed[]): Pair[] {
  const byIdentity = (side: readonly Placed[]) => new Map(side.map((each) => [identityOf(each.object), each]));
  const [old, next] = [byIdentity(before), byIdentity(after)];
  return sortedSet(old.keys(), next.keys())
    .map((key) => ({ before: old.get(key), after: next.get(key), latest: (next.get(key) ?? old.get(key)) as Placed }))
    .filter(
      (pair) => pair.before?.unit !== pair.after?.unit || !isDeepStrictEqual(pair.before?.object, pair.after?.object),
    );
}

/** Our file names start with the kind. Any other file may hold anything. */
function mayHold(file: string, kinds: RegExp): boolean {
  return kinds.test(file) || !file.includes("_");
}

type Find = (files: RegExp, wanted?: (data: Buffer) => boolean) => Promise<Placed[]>;

async function readRelated(pairs: readonly Pair[], find: Find): Promise<Placed[]> {
  const objects = pairs.flatMap(({ after }) => after?.object ?? []);
  const mentioning = (words: readonly string[]) => (data: Buffer) => words.some((word) => data.includes(word));
  const found: Promise<Placed[]>[] = [];

  const left = pairs.flatMap(({ before, after }) => (before && before.unit !== after?.unit ? before.folder : []));
  if (left.length > 0) found.push(find(/^(kustomization|application)[._]/, mentioning(sortedSet(left))));

  if (objects.some(isRbac)) found.push(find(/^(cluster)?role(binding)?_/));
  if (pairs.some(({ latest }) => isNodeConfig(latest.object))) found.push(find(/^node(config|disruptionpolicy)\./));

  // A CRD says how the items of its resources' lists are matched, and which fields are immutable.
  const custom = pairs.flatMap(({ before, after }) =>
    before && after?.folder.includes("/packages/") && builtinScope(groupKindOf(after.object)) === undefined
      ? after.object
      : [],
  );
  if (custom.length > 0) {
    const groups = sortedSet(custom.map(({ apiVersion }) => groupOf(apiVersion).replace(/\W/g, ".")));
    const kinds = sortedSet(custom.map((object) => `\n    kind: ${object.kind}\n`));
    found.push(find(new RegExp(`^customresourcedefinition_[^.]+\\.(${groups.join("|")})\\.yaml$`), mentioning(kinds)));
  }
  return (await Promise.all(found)).flat();
}
