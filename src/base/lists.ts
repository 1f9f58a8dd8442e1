/** Splits a list into `parts` lists whose sizes differ by at most one. */
export function split<T>(items: readonly T[], parts: number): T[][] {
  const edge = (part: number): number => Math.ceil((part * items.length) / parts);
  return Array.from({ length: parts }, (_, part) => items.slice(edge(part), edge(part + 1)));
}

/** Splits a list evenly into as few lists as possible, each with at most `most` items. */
export function splitToFit<T>(items: readonly T[], most: number): T[][] {
  return split(items, Math.ceil(items.length / most));
}

export function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Returns the first item with the lowest score. A score's later numbers only break ties of its earlier ones. */
export function lowest<T>(items: Iterable<T>, scoreOf: (item: T) => readonly number[]): T | undefined {
  let best: { item: T; score: readonly number[] } | undefined;
  for (const item of items) {
    const score = scoreOf(item);
    const difference = best && score.map((value, place) => value - (best?.score[place] ?? 0)).find(Boolean);
    if (!best || (difference ?? 0) < 0) best = { item, score };
  }
  return best?.item;
}

/** Returns `NaN` for an empty list. */
export function median(values: ArrayLike<number>): number {
  const sorted = Float64Array.from(values).sort();
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] ?? Number.NaN) / 2 + (sorted[Math.ceil(middle)] ?? Number.NaN) / 2;
}
