import { isDeepStrictEqual } from "node:util";
import { didYouMean, nearest } from "../../base/text.ts";
import { formatPath, type KeyedPath } from "../../objects/field-path.ts";
import { itemKeyOf, keyText, type ListKeys, type Shape } from "../../objects/merge-keys.ts";
import { type Fields, isFields, setField, textAt, type Value, valueAt } from "../../objects/object.ts";
import { KeyedList, rankerOf } from "./keyed-list.ts";
import { PatchFault } from "./patch-fault.ts";

const STRATEGIES = ["merge", "replace", "delete"] as const;
const LIST_DIRECTIVE = /^\$(deleteFromPrimitiveList|setElementOrder)\/(.+)$/;

/** The path that the merge has reached, and the shape that says how lists merge there. */
interface MergePosition {
  readonly shape: Shape;
  readonly path: KeyedPath;
}

/** Applies a strategic merge patch without changing its inputs. Returns nothing if it deletes the whole value. */
export function strategicMerge(base: Fields, patch: Fields, shape: Shape): Fields | undefined {
  return mergeFields(base, patch, { shape, path: [] });
}

function below(position: MergePosition, key: string): MergePosition {
  return { shape: position.shape.field(key), path: [...position.path, key] };
}

function fault(position: MergePosition, message: string, hint?: string): PatchFault {
  return new PatchFault(position.path.length > 0 ? `${formatPath(position.path)}: ${message}` : message, hint);
}

function strategyOf(patch: Value, position: MergePosition): (typeof STRATEGIES)[number] {
  const written = valueAt(patch, "$patch") ?? "merge";
  const strategy = STRATEGIES.find((name) => name === written);
  if (strategy) return strategy;
  throw fault(position, "$patch must be merge, replace or delete", didYouMean(String(written), STRATEGIES));
}

function mergeValue(base: Value | undefined, patch: Value, position: MergePosition): Value | undefined {
  if (typeof patch !== "object" || patch === null) return patch ?? undefined;
  if (isFields(patch) && Array.isArray(base) && strategyOf(patch, position) === "merge") {
    throw fault(position, "the object has a list here, and the patch a map", "Start each item with `- `.");
  }
  const merged = Array.isArray(patch)
    ? mergeList(Array.isArray(base) ? base : [], patch, position)
    : mergeFields(isFields(base) ? base : {}, patch, position);
  // Deleting from something that is not there must not create it.
  const onlyDeletes = merged !== undefined && isEmpty(merged) && !isEmpty(patch) && !asksToReplace(patch);
  return onlyDeletes && (base === undefined || base === null) ? base : merged;
}

function isEmpty(value: Fields | Value[]): boolean {
  return Object.keys(value).length === 0;
}

function asksToReplace(patch: Fields | Value[]): boolean {
  return [patch].flat().some((part) => textAt(part, "$patch") === "replace");
}

function mergeFields(base: Fields, patch: Fields, position: MergePosition): Fields | undefined {
  const strategy = strategyOf(patch, position);
  if (strategy === "delete") return undefined;
  const merged: Fields = strategy === "replace" ? {} : { ...base };

  for (const [key, value] of Object.entries(patch)) {
    if (value === undefined || key === "$patch" || key === "$retainKeys" || LIST_DIRECTIVE.test(key)) continue;
    const result = mergeValue(valueAt(merged, key), value, below(position, key));
    if (result === undefined) delete merged[key];
    else setField(merged, key, result);
  }
  applyListDirectives(merged, patch, position);
  if (Object.hasOwn(patch, "$retainKeys")) retainKeys(merged, patch, position);
  return merged;
}

function directiveList(patch: Fields, key: string, position: MergePosition): Value[] {
  const list = patch[key];
  if (!Array.isArray(list)) throw fault(position, `${key} must be a list`);
  return list;
}

function retainKeys(merged: Fields, patch: Fields, position: MergePosition): void {
  const retained = new Set(directiveList(patch, "$retainKeys", position));
  for (const key of Object.keys(merged).filter((key) => !retained.has(key))) {
    if (Object.hasOwn(patch, key)) throw fault(position, `the patch sets ${key}, which its $retainKeys leaves out`);
    delete merged[key];
  }
}

function applyListDirectives(merged: Fields, patch: Fields, position: MergePosition): void {
  for (const key of Object.keys(patch)) {
    const [, directive, field] = LIST_DIRECTIVE.exec(key) ?? [];
    if (field === undefined) continue;
    const named = directiveList(patch, key, position);
    const items = valueAt(merged, field);
    if (!Array.isArray(items)) continue;
    const rank = rankerOf(named);
    const kept = directive === "setElementOrder" ? reorder(items, rank) : items.filter((item) => rank(item) < 0);
    setField(merged, field, kept);
  }
}

/** Sorts the ranked items among their own positions. The other items stay where they are. */
function reorder(items: readonly Value[], rank: (item: Value) => number): Value[] {
  const ranked = items
    .filter((item) => rank(item) >= 0)
    .sort((a, b) => rank(a) - rank(b))
    .reverse();
  return items.map((item) => (rank(item) >= 0 ? (ranked.pop() ?? item) : item));
}

/** Whether an item holds only `$patch`, which then applies to the whole list. */
function isMarker(item: Value): boolean {
  return isFields(item) && isDeepStrictEqual(Object.keys(item), ["$patch"]);
}

function mergeList(base: readonly Value[], patch: readonly Value[], position: MergePosition): Value[] | undefined {
  const marker = patch.find(isMarker);
  const strategy = marker === undefined ? undefined : strategyOf(marker, position);
  if (strategy === "delete") return undefined;
  const items = patch.filter((item) => !isMarker(item));
  const start = strategy === "replace" ? [] : [...base];
  const keys = position.shape.keys([...start, ...items]);

  if (!keys?.merges) return replaceList(items, strategy === "merge", position);
  if (keys.fields.length === 0) return [...new Set([...start, ...items])];
  const list = new KeyedList(start, keys);
  for (const item of items) mergeItem(list, item, keys, position);
  return list.items;
}

function replaceList(items: readonly Value[], asksToMerge: boolean, position: MergePosition): Value[] {
  if (asksToMerge || items.some((item) => strategyOf(item, position) === "delete")) {
    const hint = "Write out the whole list, or change one item with a JSON Patch.";
    throw fault(position, "this list has no merge key, so a patch can only replace it", hint);
  }
  const shape = position.shape.item();
  return items.map((item, index) => mergeValue(undefined, item, { shape, path: [...position.path, index] }) ?? null);
}

/** Merges one item. Items keep their order and a new one goes last, because `$(VAR)` sees only earlier variables. */
function mergeItem(list: KeyedList, patch: Value, keys: ListKeys, position: MergePosition): void {
  const needed = keys.fields.filter((field) => !keys.defaults.has(field));
  if (!isFields(patch) || (needed.length > 0 && needed.every((field) => keyText(patch, field) === undefined))) {
    const hint = "Add that key to the item, or replace the whole list by adding the item `- $patch: replace`.";
    throw fault(position, `items merge by ${keys.fields.join(" and ")}, which an item of the patch lacks`, hint);
  }
  const { shape, path } = position;
  const inItem = { shape: shape.item(), path: [...path, itemKeyOf(patch, shape) ?? list.length] };
  const candidates = list.candidatesFor(patch);
  const matches = new Set(matchingItems([...candidates.values()], patch, keys, inItem));
  for (const [slot, item] of candidates) {
    if (isFields(item) && matches.has(item)) list.set(slot, mergeFields(item, patch, inItem));
  }
  const added = matches.size === 0 && mergeFields({}, patch, inItem);
  if (!added) return;
  refuseContainerWithoutImage(added, list, position);
  list.append(added);
}

/** Finds the items that a patch item refers to. Several match if upstream repeats a key, as charts do in `env`. */
function matchingItems(list: readonly Value[], patch: Fields, keys: ListKeys, position: MergePosition): Value[] {
  const keyOf = (item: Value, field: string): string | undefined => keyText(item, field) ?? keys.defaults.get(field);
  const agreeingOn = (fields: readonly string[]): Value[] =>
    list.filter((item) => fields.every((field) => keyOf(item, field) === keyOf(patch, field)));
  const exact = agreeingOn(keys.fields);
  if (exact.length > 0) return exact;

  // `port: 53` alone matches the only port 53, whatever its protocol, unless the patch gives it a different name.
  const given = keys.fields.filter((field) => keyText(patch, field) !== undefined);
  const name = textAt(patch, "name");
  const loose = agreeingOn(given).filter((item) => name === undefined || (textAt(item, "name") ?? name) === name);
  if (loose.length <= 1) return loose;
  throw fault(position, `${loose.length} items match`, `Give each of ${keys.fields.join(", ")}.`);
}

function refuseContainerWithoutImage(item: Fields, list: KeyedList, position: MergePosition): void {
  const hasImage = (container: Value): boolean => Boolean(valueAt(container, "image"));
  if (!/^(c|initC|ephemeralC)ontainers$/.test(String(position.path.at(-1))) || hasImage(item)) return;
  const siblings = list.items;
  // Operators take partial containers in their custom resources, and merge them into their own.
  if (position.shape.type === undefined && !(siblings.length > 0 && siblings.every(hasImage))) return;

  const name = textAt(item, "name") ?? "";
  const names = nearest(
    name,
    siblings.flatMap((sibling) => textAt(sibling, "name") ?? []),
  );
  const advice = "To add a container, give it an image.";
  const hint = names.length > 0 ? `Nearest: ${names.join(", ")}. ${advice}` : advice;
  throw fault(position, `there is no container "${name}"`, hint);
}
