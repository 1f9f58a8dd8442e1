import { isDeepStrictEqual } from "node:util";
import { diffArrays } from "diff";
import { formatStep, type ItemKey, type KeyedPath } from "./field-path.ts";
import { itemKeyOf, type Shape, shapeOf } from "./merge-keys.ts";
import { type Fields, isFields, type Value, valueAt } from "./object.ts";
import { writeYaml } from "./write-yaml.ts";

/**
 * An added or removed subtree is one change, at its top. In a list without keys, an index counts in the new list,
 * except that of a removed item.
 */
export type FieldChange =
  | { readonly change: "added"; readonly path: KeyedPath; readonly after: Value }
  | { readonly change: "removed"; readonly path: KeyedPath; readonly before: Value }
  | { readonly change: "changed"; readonly path: KeyedPath; readonly before: Value; readonly after: Value }
  /** The items that both versions of a keyed list have, in each one's order. It matters to `env` and `initContainers`. */
  | { readonly change: "reordered"; readonly path: KeyedPath; readonly before: ItemKey[]; readonly after: ItemKey[] };

/** Every difference between two versions of an object. Pass a shape to match list items by the keys of a CRD. */
export function diffObjects(before: Value, after: Value, shape: Shape = shapeOf(after)): FieldChange[] {
  return [...diffValues(before, after, shape, [])];
}

type Changes = Generator<FieldChange>;

function* diffValues(before: Value | undefined, after: Value | undefined, shape: Shape, path: KeyedPath): Changes {
  if (before === after) return;
  if (before === undefined) yield { change: "added", path, after: after ?? null };
  else if (after === undefined) yield { change: "removed", path, before };
  else if (isFields(before) && isFields(after)) yield* diffFields(before, after, shape, path);
  else if (Array.isArray(before) && Array.isArray(after)) yield* diffLists(before, after, shape, path);
  else yield { change: "changed", path, before, after };
}

function* diffFields(before: Fields, after: Fields, shape: Shape, path: KeyedPath): Changes {
  for (const key of [...new Set([...Object.keys(before), ...Object.keys(after)])].sort()) {
    yield* diffValues(valueAt(before, key), valueAt(after, key), shape.field(key), [...path, key]);
  }
}

function* diffLists(before: Value[], after: Value[], shape: Shape, path: KeyedPath): Changes {
  if (isDeepStrictEqual(before, after)) return;
  const oldItems = byKey(before, shape);
  const newItems = byKey(after, shape);
  if (oldItems && newItems) yield* diffKeyedLists(oldItems, newItems, shape, path);
  else yield* diffPlainLists(before, after, shape, path);
}

type KeyedItems = Map<string, { key: ItemKey; item: Value }>;

/** `undefined` unless every item has a key of its own. */
function byKey(items: readonly Value[], shape: Shape): KeyedItems | undefined {
  const keyed: KeyedItems = new Map();
  for (const item of items) {
    const key = itemKeyOf(item, shape);
    if (key) keyed.set(formatStep(key), { key, item });
  }
  return keyed.size === items.length ? keyed : undefined;
}

function* diffKeyedLists(before: KeyedItems, after: KeyedItems, shape: Shape, path: KeyedPath): Changes {
  for (const [name, { key }] of new Map([...before, ...after])) {
    yield* diffValues(before.get(name)?.item, after.get(name)?.item, shape.item(), [...path, key]);
  }
  const orderIn = (items: KeyedItems): ItemKey[] =>
    [...items].filter(([name]) => before.has(name) && after.has(name)).map(([, { key }]) => key);
  const orders = { before: orderIn(before), after: orderIn(after) };
  if (!isDeepStrictEqual(orders.before, orders.after)) yield { change: "reordered", path, ...orders };
}

/** Equal items are aligned first, so that one inserted argument does not change all those after it. */
function* diffPlainLists(before: Value[], after: Value[], shape: Shape, path: KeyedPath): Changes {
  const runs = diffArrays(before.map(writeYaml), after.map(writeYaml));
  let oldIndex = 0;
  let newIndex = 0;
  for (const [position, run] of runs.entries()) {
    if (!run.added && !run.removed) {
      oldIndex += run.count;
      newIndex += run.count;
    } else if (run.removed) {
      const next = runs[position + 1];
      const replacements = next?.added ? next.count : 0;
      for (let offset = 0; offset < run.count; offset++, oldIndex++) {
        const replacement = offset < replacements ? after[newIndex] : undefined;
        const index = offset < replacements ? newIndex++ : oldIndex;
        yield* diffValues(before[oldIndex], replacement, shape.item(), [...path, index]);
      }
    } else {
      const previous = runs[position - 1];
      for (let offset = previous?.removed ? previous.count : 0; offset < run.count; offset++, newIndex++) {
        yield* diffValues(undefined, after[newIndex], shape.item(), [...path, newIndex]);
      }
    }
  }
}
