import { isDeepStrictEqual } from "node:util";
import { formatStep, type ItemKey, type KeyedPath } from "../../objects/field-path.ts";
import { itemKeyOf, type Shape } from "../../objects/merge-keys.ts";
import { type Fields, isFields, type Value, valueAt } from "../../objects/object.ts";
import { writeYaml } from "../../objects/write-yaml.ts";
import { editsOf, matchLines } from "../../patch/text/match.ts";
import { sortedSet } from "../collections.ts";
import type { ReportedField } from "../model.ts";

/**
 * One difference between two values. An added or removed subtree is a single change at its top. In a list without keys,
 * an index refers to the new list, or to the old list for a removed item. For `reordered`, `before` and `after` hold
 * the keys of the shared items in each list's order, which matters for `env` and `initContainers`.
 */
export interface FieldChange extends Pick<ReportedField, "change" | "before" | "after"> {
  readonly path: KeyedPath;
}

type FieldChanges = Generator<FieldChange>;

/** Returns every difference between two values. List items are matched by their keys. */
export function diffFields(before: Value | undefined, after: Value | undefined, shape: Shape): FieldChange[] {
  return [...diffValues(before, after, shape, [])];
}

function* diffValues(before: Value | undefined, after: Value | undefined, shape: Shape, path: KeyedPath): FieldChanges {
  if (before === after) return;
  if (isFields(before) && isFields(after)) yield* diffMaps(before, after, shape, path);
  else if (Array.isArray(before) && Array.isArray(after)) yield* diffLists(before, after, shape, path);
  else if (before === undefined && goesByKey(after, path)) yield* diffMaps({}, after, shape, path);
  else if (after === undefined && goesByKey(before, path)) yield* diffMaps(before, {}, shape, path);
  else if (before === undefined) yield { change: "added", path, after };
  else if (after === undefined) yield { change: "removed", path, before };
  else yield { change: "changed", path, before, after };
}

/** Whether a map that appears or disappears is reported key by key, so that a first label reads like a later one. */
function goesByKey(value: Value | undefined, path: KeyedPath): value is Fields {
  const maps = path.at(-2) === "metadata" ? ["labels", "annotations"] : path.length === 1 ? ["data", "stringData"] : [];
  return ["metadata", ...maps].some((name) => name === path.at(-1)) && isFields(value) && Object.keys(value).length > 0;
}

function* diffMaps(before: Fields, after: Fields, shape: Shape, path: KeyedPath): FieldChanges {
  for (const key of sortedSet(Object.keys(before), Object.keys(after))) {
    yield* diffValues(valueAt(before, key), valueAt(after, key), shape.field(key), [...path, key]);
  }
}

function* diffLists(before: Value[], after: Value[], shape: Shape, path: KeyedPath): FieldChanges {
  if (isDeepStrictEqual(before, after)) return;
  const [old, next] = [byKey(before, shape), byKey(after, shape)];
  if (old && next) yield* diffKeyedLists(old, next, shape, path);
  else yield* diffPlainLists(before, after, shape, path);
}

type ItemsByKey = Map<string, { key: ItemKey; item: Value }>;

/** Indexes a list by its items' keys. Returns `undefined` unless every item has a distinct key. */
function byKey(items: readonly Value[], shape: Shape): ItemsByKey | undefined {
  const keyed: ItemsByKey = new Map();
  for (const item of items) {
    const key = itemKeyOf(item, shape);
    if (key) keyed.set(formatStep(key), { key, item });
  }
  return keyed.size === items.length ? keyed : undefined;
}

function* diffKeyedLists(before: ItemsByKey, after: ItemsByKey, shape: Shape, path: KeyedPath): FieldChanges {
  for (const [name, { key }] of new Map([...before, ...after])) {
    yield* diffValues(before.get(name)?.item, after.get(name)?.item, shape.item(), [...path, key]);
  }
  const orderIn = (items: ItemsByKey): string[] =>
    [...items.keys()].filter((name) => before.has(name) && after.has(name)).map((name) => name.slice(1, -1));
  const orders = { before: orderIn(before), after: orderIn(after) };
  if (!isDeepStrictEqual(orders.before, orders.after)) yield { change: "reordered", path, ...orders };
}

/** Aligns equal items first, so that inserting one argument does not report all later arguments as changed. */
function* diffPlainLists(before: Value[], after: Value[], shape: Shape, path: KeyedPath): FieldChanges {
  const texts = (items: Value[]): string[] => items.map((item) => writeYaml({ item }));
  for (const { start, end, from, to } of editsOf(matchLines(texts(before), texts(after)), after.length)) {
    const partners = partnersOf(before.slice(start, end), after.slice(from, to));
    for (let old = start; old < end; old++) {
      if (!partners.includes(old - start)) yield { change: "removed", path: [...path, old], before: before[old] };
    }
    for (const [offset, partner] of partners.entries()) {
      const replaced = partner === undefined ? undefined : before[start + partner];
      yield* diffValues(replaced, after[from + offset], shape.item(), [...path, from + offset]);
    }
  }
}

/** Returns the index of the old item that each new item replaces. Flags pair up by name, other items by position. */
function partnersOf(before: readonly Value[], after: readonly Value[]): (number | undefined)[] {
  const names = (items: readonly Value[]): string[] =>
    items.map((item) => (typeof item === "string" ? (/^--?[\w.-]+/.exec(item)?.[0] ?? "") : ""));
  const partners: (number | undefined)[] = after.map(() => undefined);
  for (const [old, next] of matchLines(names(before), names(after)).entries()) if (next >= 0) partners[next] = old;
  return partners;
}
