import { isDeepStrictEqual } from "node:util";
import { groupKindOf, identityOf, type KubeObject } from "../objects/object.ts";
import { factsOf, minus, type Slot } from "./effect-facts.ts";

/** The objects of one render by identity. */
export type Inventory = ReadonlyMap<string, readonly KubeObject[]>;

/** How a field is written in a set of noise. */
export function noiseKey(identity: string, slot: string): string {
  return `${identity} ${slot}`;
}

/** An object with a random name is filed under its pattern, such as `Job.batch/shop/migrate-?????`. */
export function inventoryOf(objects: readonly KubeObject[], noise: ReadonlySet<string>): Inventory {
  const inventory = new Map<string, KubeObject[]>();
  for (const object of objects) {
    const identity = patternsOf(object).find((pattern) => noise.has(pattern)) ?? identityOf(object);
    inventory.set(identity, [...(inventory.get(identity) ?? []), object]);
  }
  return inventory;
}

/** The object's identity with its name blanked from each dash on, most specific first. */
function patternsOf(object: KubeObject): string[] {
  const { name, namespace = "" } = object.metadata;
  const cuts = [0, ...[...name.matchAll(/[-.]/g)].map((match) => match.index + 1)].reverse();
  return cuts.map((cut) => `${groupKindOf(object)}/${namespace}/${name.slice(0, cut).padEnd(name.length, "?")}`);
}

/** The random names and the fields that differ between two renders of the same inputs. */
export function noiseAmong(a: readonly KubeObject[], b: readonly KubeObject[]): Set<string> {
  const noise = randomNames(a, b);
  const others = inventoryOf(b, noise);
  for (const [identity, objects] of inventoryOf(a, noise)) {
    const twins = others.get(identity) ?? [];
    if (isDeepStrictEqual(objects, twins)) continue;
    const [ours, theirs] = [factsOf(objects), factsOf(twins)];
    for (const name of new Set([...ours.keys(), ...theirs.keys()])) {
      const [one, other] = [contentOf(ours.get(name)), contentOf(theirs.get(name))];
      if (one.length !== other.length || minus(one, other).length > 0) noise.add(noiseKey(identity, name));
    }
  }
  return noise;
}

function contentOf(slot: Slot | undefined): string[] {
  return slot ? [...slot.values, ...slot.entries] : [];
}

function randomNames(a: readonly KubeObject[], b: readonly KubeObject[]): Set<string> {
  const onlyIn = (objects: readonly KubeObject[], others: readonly KubeObject[]): KubeObject[] => {
    const identities = new Set(others.map(identityOf));
    return objects.filter((object) => !identities.has(identityOf(object)));
  };
  const possible = new Set(onlyIn(b, a).flatMap(patternsOf));
  return new Set(onlyIn(a, b).flatMap((object) => patternsOf(object).find((pattern) => possible.has(pattern)) ?? []));
}
