// What has left its place in the new version may have moved to another list item or object, out of the patch's reach.

import { isDeepStrictEqual } from "node:util";
import { groupBy } from "../../base/lists.ts";
import { formatStep } from "../../objects/field-path.ts";
import { shapeOf } from "../../objects/merge-keys.ts";
import { identityOf, type KubeObject } from "../../objects/object.ts";
import { type FieldSlot, flatten, minus, withoutVersions } from "./flatten.ts";
import { type Inventory, matchObjects } from "./successors.ts";

/** Whether some object of the new patched render states a fact more often than it did in the old patched render. */
export type HasArrived = (fact: string) => boolean;

/** States values of a slot by what their list item is about, so that a fact reads the same in any object. */
export function factsOf({ about, inItem }: FieldSlot, values: readonly string[]): string[] {
  return about.flatMap((subject) => values.map((value) => `${subject}${inItem} ${withoutVersions(value)}`));
}

/** The renders are read at the first question, as most upgrades ask none. */
export function arrivalsBetween(before: readonly KubeObject[], after: readonly KubeObject[]): HasArrived {
  let arrived: Set<string> | undefined;
  return (fact) => {
    arrived ??= new Set(newFacts(groupBy(before, identityOf), groupBy(after, identityOf)));
    return arrived.has(fact);
  };
}

function newFacts(before: Inventory, after: Inventory): string[] {
  const predecessors = matchObjects(after, before);
  return [...after].flatMap(([id, objects]) => {
    const old = before.get(predecessors.get(id) ?? "") ?? [];
    return isDeepStrictEqual(old, objects) ? [] : minus(factsIn(objects), factsIn(old));
  });
}

function factsIn(objects: readonly KubeObject[]): string[] {
  return objects
    .flatMap((object) => [...flatten([object], shapeOf(object), (_, index) => formatStep(index)).values()])
    .flatMap((slot) => [...(slot.inItem === "" ? slot.about : []), ...factsOf(slot, slot.values)]);
}
