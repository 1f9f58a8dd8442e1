// Finds what a list item is about. The rest of an item says how, and look-alike items share most of that.
import { formatStep } from "../../objects/field-path.ts";
import { itemKeyOf, type Shape } from "../../objects/merge-keys.ts";
import { isFields, type Value, valueAt } from "../../objects/object.ts";

/**
 * The fields that say what an item without a key is about. The first one that an item has counts. A message may show
 * the values of the first three, which are never secret.
 */
const SHOWN_SUBJECTS = ["alert", "record", "resources"];
const SUBJECTS = [
  ...SHOWN_SUBJECTS,
  ...["nonResourceURLs", "apiGroups", "host", "hosts", "key", "effect", "topologyKey", "path", "port", "ip"],
  ...["job_name", "targetLabel", "target_label"],
];

export interface ItemNames {
  /** Whether the names are the list's own key, which no other item should have. */
  readonly isKey: boolean;
  /** The fields that the names come from. */
  readonly fields: readonly string[];
  /** Each name as a path step, such as `[resources=pods]`. An item may have several, or none. */
  readonly names: readonly string[];
}

const NAMELESS: ItemNames = { isKey: false, fields: [], names: [] };

export function namesOf(item: Value, list: Shape): ItemNames {
  if (!isFields(item)) return NAMELESS;
  const key = itemKeyOf(item, list);
  if (key) return { isKey: true, fields: Object.keys(key), names: [formatStep(key)] };
  for (const field of SUBJECTS) {
    const value = valueAt(item, field);
    if (value === undefined) continue;
    const names = [value].flat().filter((each) => typeof each !== "object" && each !== "*");
    if (names.length > 0) {
      return { isKey: false, fields: [field], names: names.map((name) => formatStep({ [field]: String(name) })) };
    }
  }
  return NAMELESS;
}

/** Returns the path step that shows an item in a message: its name if that is safe to print, or else its index. */
export function labelOf({ isKey, fields: [field = ""], names: [name] }: ItemNames, index: number): string {
  return name !== undefined && (isKey || SHOWN_SUBJECTS.includes(field)) ? name : formatStep(index);
}
