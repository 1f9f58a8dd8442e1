import { formatStep, type ItemKey } from "../../objects/field-path.ts";
import { itemKeyOf, type Shape, shapeOf } from "../../objects/merge-keys.ts";
import { isFields, type Value } from "../../objects/object.ts";
import { writeYaml } from "../../objects/write-yaml.ts";

/** The path step for every item of a list without keys. Indexes are not used, as they shift between versions. */
export const ANY_ITEM = "[]";

/** Everything that an object holds at one path. */
export interface FieldSlot {
  /** The formatted steps of the path. Joined, they are the slot's name. */
  readonly steps: readonly string[];
  /** The scalars at this path, in no particular order. A multi-line string counts as one value per line. */
  readonly values: string[];
  /** The maps at this path that are items of a list without keys, each as canonical text. */
  readonly entries: string[];
}

/**
 * An object's slots by name, which makes list positions irrelevant. The object itself is the slot `""`. Null counts as
 * absent, and a map or list has a slot with no values.
 */
export type FlatObject = ReadonlyMap<string, FieldSlot>;

/** Flattens an object. `objects` has more than one member only when a render repeats an identity. */
export function flatten(objects: readonly Value[], shape: Shape = shapeOf(objects[0])): FlatObject {
  const flat = new Map<string, FieldSlot>();
  const visit = (value: Value | undefined, shape: Shape, steps: readonly string[]): void => {
    if (value === undefined || value === null) return;
    const name = steps.join("");
    const slot = flat.get(name) ?? { steps, values: [], entries: [] };
    flat.set(name, slot);
    if (Array.isArray(value)) {
      for (const item of value) visit(item, shape.item(), [...steps, stepTo(itemKeyOf(item, shape))]);
    } else if (isFields(value)) {
      if (steps.at(-1) === ANY_ITEM) slot.entries.push(writeYaml(value));
      for (const [key, child] of Object.entries(value)) visit(child, shape.field(key), [...steps, formatStep(key)]);
    } else for (const line of linesOf(String(value))) slot.values.push(line);
  };
  for (const object of objects) visit(object, shape, []);
  return flat;
}

export function stepTo(key: ItemKey | undefined): string {
  return key ? formatStep(key) : ANY_ITEM;
}

export function isKeyedItem(step: string): boolean {
  return /^\[[^"\]]/.test(step);
}

function linesOf(text: string): string[] {
  if (!text.includes("\n")) return [text];
  return text
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line !== "");
}

export function valuesIn(flat: FlatObject, name: string): readonly string[] {
  return flat.get(name)?.values ?? [];
}

/** Returns what is left of `values` when each of `taken` cancels one equal value. */
export function minus(values: readonly string[], taken: readonly string[]): string[] {
  const counts = new Map<string, number>();
  for (const value of taken) counts.set(value, (counts.get(value) ?? 0) + 1);
  return values.filter((value) => {
    const count = counts.get(value) ?? 0;
    counts.set(value, count - 1);
    return count <= 0;
  });
}

const VERSION = /(?<![\d.])v?\d+\.\d+\.\d+(?!\.?\d)([-+_][\w.-]+)?|(?<=:)v\d+(\.\d+)?\b|\b[0-9a-f]{32,}\b/g;

/** Masks version numbers and hashes, which are expected to change in an upgrade. */
export function withoutVersions(value: string): string {
  return value.replace(VERSION, "*");
}
