import { isDeepStrictEqual } from "node:util";
import { groupBy } from "../../base/lists.ts";
import { shapeOf } from "../../objects/merge-keys.ts";
import { describeObject, identityOf, type KubeObject } from "../../objects/object.ts";
import { arrivalsBetween, type HasArrived } from "./comebacks.ts";
import { type FlatObject, flatten } from "./flatten.ts";
import { followItems, inEachRender } from "./lineages.ts";
import { type Inventory, matchObjects } from "./successors.ts";

/** A value taken from two renders of one upstream version: without the patch and with it. */
export interface WithAndWithout<T> {
  readonly without: T;
  readonly with: T;
}

/** One object in all four renders, under its newest names. It has no slots in a render that lacks it. */
export interface ObjectHistory {
  /** The object's kind and name, for messages. */
  readonly name: string;
  readonly before: WithAndWithout<FlatObject>;
  readonly after: WithAndWithout<FlatObject>;
  /** Tells what is new anywhere in the render, in this object or another. */
  readonly hasArrived: HasArrived;
}

/** One object in one upstream version. A list is empty if the render lacks the object. */
type ObjectPair = WithAndWithout<readonly KubeObject[]>;

type RenderPair = WithAndWithout<{ readonly objects: readonly KubeObject[] }>;

const ABSENT: ObjectPair = { without: [], with: [] };

/** Returns the history of each object that the patch changes in either version. */
export function historiesOf(before: RenderPair, after: RenderPair): ObjectHistory[] {
  const [old, current] = [pairsOf(before), pairsOf(after)];
  const successors = matchObjects(asUpstreamHasThem(old), asUpstreamHasThem(current));
  const claimed = new Set(successors.values());
  const upgrades = [
    ...[...old].map(([id, pair]) => [pair, current.get(successors.get(id) ?? "") ?? ABSENT] as const),
    ...[...current].filter(([id]) => !claimed.has(id)).map(([, pair]) => [ABSENT, pair] as const),
  ];
  const hasArrived = arrivalsBetween(before.with.objects, after.with.objects);
  return upgrades
    .filter((upgrade) => upgrade.some((pair) => !isDeepStrictEqual(pair.without, pair.with)))
    .map(([was, is]) => historyOf(was, is, hasArrived));
}

/** Pairs each object with its patched form. A patch may rename an object, directly or through a content hash. */
function pairsOf(renders: RenderPair): Map<string, ObjectPair> {
  const [plain, patched] = [groupBy(renders.without.objects, identityOf), groupBy(renders.with.objects, identityOf)];
  const patchedIds = matchObjects(plain, patched);
  const pairs = new Map<string, ObjectPair>();
  for (const [id, objects] of plain)
    pairs.set(id, { without: objects, with: patched.get(patchedIds.get(id) ?? id) ?? [] });
  const claimed = new Set(patchedIds.values());
  for (const [id, objects] of patched) {
    if (!claimed.has(id)) pairs.set(id, { without: [], with: objects });
  }
  return pairs;
}

/** Takes the unpatched form of each object, or the patched form if the patch adds the object. */
function asUpstreamHasThem(all: ReadonlyMap<string, ObjectPair>): Inventory {
  return new Map([...all].map(([id, { without, with: patched }]) => [id, without.length > 0 ? without : patched]));
}

function historyOf(was: ObjectPair, is: ObjectPair, hasArrived: HasArrived): ObjectHistory {
  const [newest] = [...is.without, ...is.with, ...was.without, ...was.with];
  const shape = shapeOf(newest);
  const objects = { old: was.without, oldPatched: was.with, current: is.without, currentPatched: is.with };
  const steps = followItems(objects, shape);
  const flat = inEachRender((render) => flatten(objects[render], shape, steps[render]));
  return {
    name: newest ? describeObject(newest) : "",
    before: { without: flat.old, with: flat.oldPatched },
    after: { without: flat.current, with: flat.currentPatched },
    hasArrived,
  };
}
