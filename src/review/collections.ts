import { groupBy } from "../base/lists.ts";
import { compareText } from "../base/text.ts";

export type Group<T> = [T, ...T[]];

/** In the order of each key's first item. */
export function groupsOf<T>(items: Iterable<T>, keyOf: (item: T) => string): Group<T>[] {
  return [...groupBy(items, keyOf).values()] as Group<T>[];
}

export function sortedSet(...lists: Iterable<string>[]): string[] {
  return [...new Set(lists.flatMap((list) => [...list]))].sort(compareText);
}

export function without(items: Iterable<string>, others: Iterable<string>): string[] {
  const excluded = new Set(others);
  return [...new Set(items)].filter((item) => !excluded.has(item));
}

/** JSON that can hold a `bigint`, as its digits in a string. */
export function toJson(value: unknown): string {
  return JSON.stringify(value, (_, each) => (typeof each === "bigint" ? String(each) : each));
}

/** No more than `most` lines, the last of which then counts those left out. */
export function atMost(lines: readonly string[], most: number, rest: (count: number) => string): string[] {
  return lines.length > most ? [...lines.slice(0, most - 1), rest(lines.length - most + 1)] : [...lines];
}
