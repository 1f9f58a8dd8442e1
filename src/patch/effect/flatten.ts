import { formatStep, type ItemKey } from "../../objects/field-path.ts";
import { itemKeyOf, type Shape, shapeOf } from "../../objects/merge-keys.ts";
import { isFields, type Value } from "../../objects/object.ts";
import { writeYaml } from "../../objects/write-yaml.ts";

/** The step to an item of a list without keys. Indexes shift from one version to the next, so all items share it. */
export const ANY_ITEM = "[]";

/** Everything that an object holds at one path. */
export interface FieldSlot {
  /** Formatted steps; joined, they are the slot's name. */
  readonly steps: readonly string[];
  /** Scalars and lines of text, in no particular order. */
  readonly values: string[];
  /** The maps found here as items of a list without keys, each as canonical text. */
  readonly entries: string[];
}

/** An object flattened so that positions play no part. Null is the same as absent; maps and lists have no values. */
export type FlatObject = ReadonlyMap<string, FieldSlot>;

/** Several objects are several only when they share an identity. */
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

/** What is left of `values` when each of `taken` cancels one equal value. */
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

/** Blanks versions and digests, which differ between releases by design. */
export function withoutVersions(value: string): string {
  return value.replace(VERSION, "*");
}
