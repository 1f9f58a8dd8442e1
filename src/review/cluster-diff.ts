import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { GROUP } from "../api/names.ts";
import { builtinScope } from "../objects/builtin.ts";
import { describeObject, groupKindOf, groupOf, identityOf } from "../objects/object.ts";
import { LOCK_FILE } from "../project/layout.ts";
import type { Notify } from "../project/notice.ts";
import { groupsOf, sortedSet } from "./collections.ts";
import type { Both, ClusterDiff, Pair, Placed } from "./model.ts";
import { clusterOf, type RenderedReader } from "./rendered.ts";
import { isRbac, RBAC } from "./rights.ts";
import { isNodeConfig } from "./risks/index.ts";
import type { Side } from "./sides/side.ts";
import { syncedFolder } from "./units.ts";

/** `paths` are the cluster's files that differ. Others are read only where a change cannot be judged without them. */
export async function diffCluster(
  name: string,
  paths: readonly string[],
  sides: Both<Side>,
  reader: RenderedReader,
  notify: Notify,
): Promise<ClusterDiff> {
  const [before, after] = await Promise.all([reader.read(sides.before, paths), reader.read(sides.after, paths)]);
  for (const [{ object }, twin] of groupsOf(after, (each) => identityOf(each.object))) {
    const message = `${sides.after.label} has ${describeObject(object)} twice in cluster ${name}; the last is compared`;
    if (twin) notify({ level: "warning", message });
  }
  const pairs = pairUp(before, after);
  const differing = new Set(paths);
  const files = [...sides.after.files.keys()].filter((path) => clusterOf(path) === name);
  const unchanged = files.filter((path) => !differing.has(path));
  // Without a lock, the tree was written by other means, and its file names say nothing.
  const ownNames = sides.after.files.has(LOCK_FILE);
  const related = await readRelated(pairs, (kinds, wanted) => {
    const candidates = unchanged.filter((path) => !ownNames || mayHold(posix.basename(path), kinds));
    return reader.read(sides.after, candidates, wanted);
  });
  const known = { before: [...before, ...related], after: [...after, ...related] };
  const unitsIn = (side: Placed[]) => side.map(({ object }) => object).filter(syncedFolder);
  const units = { before: unitsIn(known.before), after: unitsIn(known.after) };
  return { name, pairs, known, units, folders: sortedSet(files.map((path) => posix.dirname(path))) };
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

type Find = (files: RegExp, wanted: (data: Buffer) => boolean) => Promise<Placed[]>;

async function readRelated(pairs: readonly Pair[], find: Find): Promise<Placed[]> {
  const objects = pairs.flatMap(({ after }) => after?.object ?? []);
  const mentioning = (words: readonly string[]) => (data: Buffer) => words.some((word) => data.includes(word));
  const found: Promise<Placed[]>[] = [];

  const left = pairs.flatMap(({ before, after }) =>
    before && before.unit !== after?.unit ? `/packages/${before.package}` : [],
  );
  if (left.length > 0) found.push(find(/^(kustomization|application)[._]/, mentioning(sortedSet(left))));

  if (objects.some(isRbac)) found.push(find(/^(cluster)?role(binding)?_/, mentioning([RBAC])));
  if (pairs.some(({ latest }) => isNodeConfig(latest.object)))
    found.push(find(/^node(config|disruptionpolicy)\./, mentioning([GROUP])));

  // A CRD says how the items of its resources' lists are matched, and which fields are immutable.
  const custom = pairs.flatMap(({ before, after }) =>
    before && after && !syncedFolder(after.object) && builtinScope(groupKindOf(after.object)) === undefined
      ? after.object
      : [],
  );
  if (custom.length > 0) {
    const groups = sortedSet(custom.map(({ apiVersion }) => groupOf(apiVersion).replace(/\W/g, ".")));
    const kinds = sortedSet(custom.map(({ kind }) => kind.replace(/\W/g, ".")));
    const named = new RegExp(`kind["']?:\\s*["']?(${kinds.join("|")})\\b`);
    found.push(
      find(new RegExp(`^customresourcedefinition_[^.]+\\.(${groups.join("|")})\\.yaml$`), (data) =>
        named.test(data.toString()),
      ),
    );
  }
  return (await Promise.all(found)).flat();
}
