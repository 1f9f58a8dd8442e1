import { formatStep } from "../../objects/field-path.ts";
import { type Shape, shapeOf } from "../../objects/merge-keys.ts";
import { isFields, textAt, type Value } from "../../objects/object.ts";
import { namesOf } from "./item-names.ts";

/** The path step for every list item that has no step of its own. Indexes are not used, as they shift. */
export const ANY_ITEM = "[]";

/** The value of a map with no fields. Its presence can matter, as in `emptyDir: {}` or a rule that allows all traffic. */
export const EMPTY_MAP = "{}";

/** Everything that an object holds at one path. */
export interface FieldSlot {
  /** The formatted steps of the path. Joined, they are the slot's name. */
  readonly steps: readonly string[];
  /** The scalars at this path, in order. A multi-line string counts as one value per line. */
  readonly values: string[];
  /** The values that belong to a variable which the same list sets again later. */
  readonly shadowed: string[];
  /** What the nearest enclosing list item with a name is about, such as `.rules[resources=pods]`. */
  readonly about: readonly string[];
  /** The path from that item to this slot. */
  readonly inItem: string;
}

/**
 * An object's slots by name, which makes list positions irrelevant. The object itself is the slot `""`. Null counts as
 * absent, and a list or a map with fields has a slot with no values.
 */
export type FlatObject = ReadonlyMap<string, FieldSlot>;

/** Gives the path step to a list item, if it has one of its own, or `null` to leave the item out. */
export type ItemSteps = (list: readonly Value[], index: number) => string | null | undefined;

type Place = Pick<FieldSlot, "steps" | "about" | "inItem"> & { readonly isShadowed: boolean };

/**
 * Flattens an object. `objects` has more than one member only when a render repeats an identity. Where
 * `itemSteps` gives no step, the step to an item is its key, and the items without one are pooled.
 */
export function flatten(
  objects: readonly Value[],
  shape: Shape = shapeOf(objects[0]),
  itemSteps?: ItemSteps,
): FlatObject {
  const flat = new Map<string, FieldSlot>();
  const visit = (value: Value | undefined, shape: Shape, place: Place): void => {
    if (value === undefined || value === null) return;
    const { steps, about, inItem, isShadowed } = place;
    const name = steps.join("");
    const slot = flat.get(name) ?? { steps, about, inItem, values: [], shadowed: [] };
    flat.set(name, slot);
    if (Array.isArray(value)) visitItems(value, shape, place);
    else if (isFields(value)) {
      if (Object.values(value).every((child) => child === null)) slot.values.push(EMPTY_MAP);
      for (const [key, child] of Object.entries(value)) {
        const step = formatStep(key);
        visit(child, shape.field(key), { steps: [...steps, step], about, inItem: inItem + step, isShadowed });
      }
    } else {
      for (const line of linesOf(String(value))) {
        slot.values.push(line);
        if (isShadowed) slot.shadowed.push(line);
      }
    }
  };
  const visitItems = (list: readonly Value[], shape: Shape, { steps, about, inItem, isShadowed }: Place): void => {
    const field = steps.at(-1) ?? "";
    const variables = /env(s|vars)?$/i.test(field) ? list.map((item) => textAt(item, "name")) : [];
    list.forEach((item, index) => {
      const step = itemSteps?.(list, index);
      if (step === null) return;
      const { isKey, names } = namesOf(item, shape);
      visit(item, shape.item(), {
        steps: [...steps, step ?? (isKey ? names[0] : undefined) ?? ANY_ITEM],
        about: names.length > 0 ? names.map((name) => field + name) : about,
        inItem: names.length > 0 ? "" : inItem + ANY_ITEM,
        isShadowed: isShadowed || (variables[index] !== undefined && variables.includes(variables[index], index + 1)),
      });
    });
  };
  for (const object of objects) visit(object, shape, { steps: [], about: [], inItem: "", isShadowed: false });
  return flat;
}

/** Lists the values that survive a rename and an upgrade. The own name, list keys and versions are masked. */
export function traitsOf(flat: FlatObject, ignored: readonly string[], ownName?: string): string[] {
  return [...flat].flatMap(([name, { steps, values }]) => {
    if (ignored.includes(name)) return [];
    const place = steps.map((step) => (isKeyedItem(step) ? ANY_ITEM : step)).join("");
    return values.map((value) => `${place} ${value === ownName ? "" : withoutVersions(value)}`);
  });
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
