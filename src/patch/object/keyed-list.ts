import { remember } from "../../base/parallel.ts";
import { keyText, type ListKeys } from "../../objects/merge-keys.ts";
import { type Fields, isFields, type Value } from "../../objects/object.ts";
import { writeYaml } from "../../objects/write-yaml.ts";

/** A list that is being merged. Its items are indexed by their merge keys, so that finding one needs no search. */
export class KeyedList {
  length = 0;
  /** A deleted item leaves a gap, so that the others keep their slots. */
  readonly #slots: (Value | undefined)[] = [];
  /** For each key field and value, the slots that have or once had that value. */
  readonly #index = new Map<string, Set<number>>();
  readonly #keys: ListKeys;

  constructor(items: readonly Value[], keys: ListKeys) {
    this.#keys = keys;
    for (const item of items) this.append(item);
  }

  get items(): Value[] {
    return this.#slots.filter((item) => item !== undefined);
  }

  append(item: Value): void {
    this.set(this.#slots.length, item);
  }

  set(slot: number, item: Value | undefined): void {
    this.length += Number(item !== undefined) - Number(this.#slots[slot] !== undefined);
    this.#slots[slot] = item;
    if (item !== undefined) for (const field of this.#keys.fields) this.#slotsLike(item, field).add(slot);
  }

  /** Returns items by slot. They include every item that agrees with `patch` on the key fields that `patch` sets. */
  candidatesFor(patch: Fields): Map<number, Value> {
    const [fewest = this.#slots.keys()] = this.#keys.fields
      .filter((field) => keyText(patch, field) !== undefined)
      .map((field) => this.#slotsLike(patch, field))
      .sort((a, b) => a.size - b.size);
    const found = new Map<number, Value>();
    for (const slot of fewest) {
      const item = this.#slots[slot];
      if (item !== undefined) found.set(slot, item);
    }
    return found;
  }

  #slotsLike(item: Value, field: string): Set<number> {
    return remember(this.#index, `${field} ${keyText(item, field) ?? this.#keys.defaults.get(field)}`, () => new Set());
  }
}

/** Returns a function that finds an item's index among a directive's entries, such as `{ name: "A" }`, or -1. */
export function rankerOf(entries: readonly Value[]): (item: Value) => number {
  const signature = (value: Value, fields: readonly string[] | null): string =>
    fields ? JSON.stringify(fields.map((field) => [field, keyText(value, field)])) : writeYaml(value);
  const forms = new Map<string, readonly string[] | null>();
  const ranks = new Map<string, number>();
  for (const [rank, entry] of entries.entries()) {
    const fields = isFields(entry) ? Object.keys(entry).sort() : null;
    forms.set(JSON.stringify(fields), fields);
    if (!ranks.has(signature(entry, fields))) ranks.set(signature(entry, fields), rank);
  }
  return (item) => {
    const found = [...forms.values()].flatMap((fields) => ranks.get(signature(item, fields)) ?? []);
    return found.length > 0 ? Math.min(...found) : -1;
  };
}
