// Recognises an object or list item that has been renamed, so that a rename does not look like a lost change.
import { distance } from "fastest-levenshtein";
import { groupBy } from "../../base/lists.ts";
import { itemKeyOf, type Shape } from "../../objects/merge-keys.ts";
import { type Fields, isFields, type KubeObject, listAt, setField, type Value, valueAt } from "../../objects/object.ts";
import { ANY_ITEM, type FlatObject, flatten, isKeyedItem, minus, stepTo, withoutVersions } from "./flatten.ts";

/** The objects of one render by identity. */
export type Inventory = ReadonlyMap<string, readonly KubeObject[]>;

/** The share of their values that two candidates must have in common to count as a rename. */
const ALIKE = 0.4;
/** When there are more pairs than this, only candidates with the same name are compared. */
const MOST_COMPARISONS = 250_000;

interface SuccessorCandidate {
  readonly id: string;
  readonly name: string;
  /** An object's kind, or empty for a list item. A candidate's successor must have the same family or the same name. */
  readonly family: string;
  readonly traits: readonly string[];
}

/** Maps identities in `from` to the same object, or its clear successor, in `to`. Others are left out. */
export function matchObjects(from: Inventory, to: Inventory): Map<string, string> {
  const leftIn = (inventory: Inventory, other: Inventory): SuccessorCandidate[] =>
    [...inventory].flatMap(([id, [object]]) => (object && !other.has(id) ? [objectCandidate(id, object)] : []));
  const same = [...from.keys()].filter((id) => to.has(id)).map((id) => [id, id] as const);
  return new Map([...same, ...pairUp(leftIn(from, to), leftIn(to, from))]);
}

function objectCandidate(id: string, object: KubeObject): SuccessorCandidate {
  const { name } = object.metadata;
  const identity = [".apiVersion", ".kind", ".metadata.name", ".metadata.namespace"];
  return { id, name, family: object.kind, traits: traitsOf(flatten([object]), name, identity) };
}

/** Lists the values that survive a rename and an upgrade. The own name, list keys and versions are masked. */
function traitsOf(flat: FlatObject, ownName: string, ignored: readonly string[]): string[] {
  return [...flat].flatMap(([name, { steps, values }]) => {
    if (ignored.includes(name)) return [];
    const place = steps.map((step) => (isKeyedItem(step) ? ANY_ITEM : step)).join("");
    return values.map((value) => `${place} ${value === ownName ? "" : withoutVersions(value)}`);
  });
}

/** Pairs the candidates that are each other's best match. A tie pairs nothing. */
function pairUp(gone: readonly SuccessorCandidate[], arrived: readonly SuccessorCandidate[]): Map<string, string> {
  const byName = groupBy(arrived, ({ name }) => name);
  const isCrowded = gone.length * arrived.length > MOST_COMPARISONS;
  const best = new Map<SuccessorCandidate, { score: number; partner: SuccessorCandidate | undefined }>();
  const offer = (candidate: SuccessorCandidate, partner: SuccessorCandidate, score: number): void => {
    const leading = best.get(candidate)?.score ?? 0;
    if (score >= leading) best.set(candidate, { score, partner: score > leading ? partner : undefined });
  };
  for (const from of gone) {
    for (const to of isCrowded ? (byName.get(from.name) ?? []) : arrived) {
      const score = scoreOf(from, to);
      offer(from, to, score);
      offer(to, from, score);
    }
  }
  return new Map(
    gone.flatMap((from) => {
      const to = best.get(from)?.partner;
      return to && best.get(to)?.partner === from ? [[from.id, to.id]] : [];
    }),
  );
}

/** Scores a match, with 0 for none. Similar names only break ties. */
function scoreOf(from: SuccessorCandidate, to: SuccessorCandidate): number {
  const sameName = from.name === to.name;
  if (from.family === to.family && sameName) return 2;
  if (from.family !== to.family && !sameName) return 0;
  const total = from.traits.length + to.traits.length;
  const shared = from.traits.length - minus(from.traits, to.traits).length;
  const likeness = total === 0 ? 1 : (2 * shared) / total;
  return likeness < ALIKE ? 0 : likeness + 0.01 / (1 + distance(from.name, to.name));
}

/** The value at one path in the old upstream, the patched old upstream and the new upstream. */
export type Lineage = Readonly<Record<"old" | "patched" | "current", Value | undefined>>;

/** Gives the list items of an old value the keys that upstream has since given them. */
export function followRenames(value: Value, lineage: Lineage, shape: Shape): Value {
  if (lineage.old === undefined || lineage.current === undefined) return value;
  if (Array.isArray(value)) return followItems(value, lineage, shape);
  if (!isFields(value)) return value;
  const fields: Fields = {};
  for (const [key, child] of Object.entries(value)) {
    const { old, patched, current } = lineage;
    const below = { old: valueAt(old, key), patched: valueAt(patched, key), current: valueAt(current, key) };
    setField(fields, key, followRenames(child ?? null, below, shape.field(key)));
  }
  return fields;
}

function followItems(items: readonly Value[], lineage: Lineage, shape: Shape): Value[] {
  const old = keyedItems(lineage.old, shape);
  const patched = keyedItems(lineage.patched, shape);
  const current = keyedItems(lineage.current, shape);
  const gone = [...old].filter(([id]) => !current.has(id)).map(([id, item]) => itemCandidate(id, item, shape));
  // If upstream now has an item that the patch used to add, it has adopted that item and not renamed another.
  const arrived = [...current]
    .filter(([id]) => !old.has(id) && !patched.has(id))
    .map(([id, item]) => itemCandidate(id, item, shape));
  // If the list has one item before and after, they are the same item, whatever else changed.
  const sole = old.size === 1 && current.size === 1 ? arrived[0]?.id : undefined;
  const successors = pairUp(gone, arrived);

  return items.map((item) => {
    const id = stepTo(itemKeyOf(item, shape));
    const heir = old.has(id) ? current.get(sole ?? successors.get(id) ?? id) : undefined;
    if (heir === undefined) return item;
    const below = { old: old.get(id), patched: patched.get(id), current: heir };
    const renamed = followRenames(item, below, shape.item()) as Fields;
    for (const field of Object.keys({ ...itemKeyOf(item, shape), ...itemKeyOf(heir, shape) })) {
      setField(renamed, field, valueAt(heir, field) ?? null);
    }
    return renamed;
  });
}

type ItemsByKey = ReadonlyMap<string, Value>;

function keyedItems(list: Value | undefined, shape: Shape): ItemsByKey {
  const all = listAt(list).map((item) => [stepTo(itemKeyOf(item, shape)), item] as const);
  return new Map(all.filter(([id]) => id !== ANY_ITEM));
}

function itemCandidate(id: string, item: Value, shape: Shape): SuccessorCandidate {
  const keys = Object.keys(itemKeyOf(item, shape) ?? {}).map((field) => `.${field}`);
  return { id, name: id, family: "", traits: traitsOf(flatten([item], shape.item()), id, keys) };
}
