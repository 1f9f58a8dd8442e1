// What has left its place in the new version may have moved to another list item or object, out of the patch's reach.

import { isDeepStrictEqual } from "node:util";
import { groupBy } from "../../base/lists.ts";
import { formatStep } from "../../objects/field-path.ts";
import { shapeOf } from "../../objects/merge-keys.ts";
import { identityOf, type KubeObject } from "../../objects/object.ts";
import { type FieldSlot, flatten, minus, withoutVersions } from "./flatten.ts";

/** Whether the new patched render states a fact more often than the old patched render did. */
export type HasArrived = (fact: string) => boolean;

/** States values of a slot by what their list item is about, so that a fact reads the same in any object. */
export function factsOf({ about, inItem }: FieldSlot, values: readonly string[]): string[] {
  return about.flatMap((subject) => values.map((value) => `${subject}${inItem} ${withoutVersions(value)}`));
}

/** The renders are read at the first question, as most upgrades ask none. */
export function arrivalsBetween(before: readonly KubeObject[], after: readonly KubeObject[]): HasArrived {
  // An object that is the same in both renders adds nothing.
  const factsIn = (objects: readonly KubeObject[], others: readonly KubeObject[]): string[] => {
    const twins = groupBy(others, identityOf);
    return objects
      .filter((object) => !isDeepStrictEqual(twins.get(identityOf(object)), [object]))
      .flatMap((object) => [...flatten([object], shapeOf(object), (_, index) => formatStep(index)).values()])
      .flatMap((slot) => [...(slot.inItem === "" ? slot.about : []), ...factsOf(slot, slot.values)]);
  };
  let arrived: Set<string> | undefined;
  return (fact) => {
    arrived ??= new Set(minus(factsIn(after, before), factsIn(before, after)));
    return arrived.has(fact);
  };
}
