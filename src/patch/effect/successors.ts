// Recognises an object that has been renamed, so that a rename does not look like a lost change.
import { distance } from "fastest-levenshtein";
import { groupBy } from "../../base/lists.ts";
import type { KubeObject } from "../../objects/object.ts";
import { flatten, traitsOf } from "./flatten.ts";
import { ALIKE, likeness, MOST_COMPARISONS, pairBest } from "./pairing.ts";

/** The objects of one render by identity. */
export type Inventory = ReadonlyMap<string, readonly KubeObject[]>;

interface SuccessorCandidate {
  readonly id: string;
  readonly name: string;
  readonly kind: string;
  readonly traits: readonly string[];
}

/** Maps identities in `from` to the same object, or its clear successor, in `to`. Others are left out. */
export function matchObjects(from: Inventory, to: Inventory): Map<string, string> {
  const leftIn = (inventory: Inventory, other: Inventory): SuccessorCandidate[] =>
    [...inventory].flatMap(([id, [object]]) => (object && !other.has(id) ? [candidateOf(id, object)] : []));
  const [gone, arrived] = [leftIn(from, to), leftIn(to, from)];
  const byName = groupBy(arrived, ({ name }) => name);
  const isCrowded = gone.length * arrived.length > MOST_COMPARISONS;
  const renamed = pairBest(gone, ({ name }) => (isCrowded ? (byName.get(name) ?? []) : arrived), scoreOf);
  return new Map([
    ...[...from.keys()].filter((id) => to.has(id)).map((id) => [id, id] as const),
    ...[...renamed].map(([old, heir]) => [old.id, heir.id] as const),
  ]);
}

function candidateOf(id: string, object: KubeObject): SuccessorCandidate {
  const { name } = object.metadata;
  const identity = [".apiVersion", ".kind", ".metadata.name", ".metadata.namespace"];
  return { id, name, kind: object.kind, traits: traitsOf(flatten([object]), identity, name) };
}

/** Scores a match, with 0 for none. A successor has the same kind or the same name. Similar names only break ties. */
function scoreOf(from: SuccessorCandidate, to: SuccessorCandidate): number {
  const sameName = from.name === to.name;
  if (from.kind === to.kind && sameName) return 2;
  if (from.kind !== to.kind && !sameName) return 0;
  const share = likeness(from.traits, to.traits);
  return share < ALIKE ? 0 : share + 0.01 / (1 + distance(from.name, to.name));
}
