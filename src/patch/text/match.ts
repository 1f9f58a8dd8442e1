import { diffArrays } from "diff";
import type { Lines } from "./lines.ts";

/** For each old line, the index of the new line that it became, or `GONE`. The indexes ascend. */
export type Matching = Int32Array;
export const GONE = -1;

/** Old lines `start` to `end` became new lines `from` to `to`. Ends are exclusive. */
export interface LineEdit {
  readonly start: number;
  readonly end: number;
  readonly from: number;
  readonly to: number;
}

type IndexPair = readonly [before: number, after: number];

/** Myers' algorithm is quadratic in the number of differences, so it gives up beyond this many. */
const MOST_DIFFERENCES = 600;
const LONGEST_ANCHOR = 64;
const DEEPEST_SPLIT = 4;
const WINDOW = 200;

/** Finds the lines that two texts share. The result is optimal if they differ little, and approximate otherwise. */
export function matchLines(before: Lines, after: Lines): Matching {
  const ids = new Map<string, number>();
  const [a, b] = [before.map((line) => intern(ids, line)), after.map((line) => intern(ids, line))];
  const matching = new Int32Array(a.length).fill(GONE);
  for (const [i, j] of commonPairs(a, b, 0)) matching[i] = j;
  return matching;
}

/** Returns the stretches between matched lines. */
export function editsOf(matching: Matching, newLength: number): LineEdit[] {
  const edits: LineEdit[] = [];
  let [start, from] = [0, 0];
  for (let end = 0; end <= matching.length; end++) {
    const to = matching[end] ?? newLength;
    if (to === GONE) continue;
    if (end > start || to > from) edits.push({ start, end, from, to });
    [start, from] = [end + 1, to + 1];
  }
  return edits;
}

export function matchingOf(edits: readonly LineEdit[], oldLength: number): Matching {
  const matching = new Int32Array(oldLength).fill(GONE);
  let [i, j] = [0, 0];
  for (const edit of edits) {
    while (i < edit.start) matching[i++] = j++;
    [i, j] = [edit.end, edit.to];
  }
  while (i < oldLength) matching[i++] = j++;
  return matching;
}

/** Returns, for each new line, the index of the old line that it was, or `GONE`. */
export function inverseOf(matching: Matching, newLength: number): Matching {
  const inverse = new Int32Array(newLength).fill(GONE);
  for (const [at, image] of matching.entries()) if (image !== GONE) inverse[image] = at;
  return inverse;
}

function intern<Key>(ids: Map<Key, number>, key: Key): number {
  const id = ids.get(key) ?? ids.size;
  ids.set(key, id);
  return id;
}

function commonPairs(a: number[], b: number[], depth: number): IndexPair[] {
  const shorter = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < shorter && a[head] === b[head]) head++;
  while (head + tail < shorter && a.at(-1 - tail) === b.at(-1 - tail)) tail++;

  // A line that only one side has can match nothing, and leaving it out often leaves no difference at all.
  const [middleA, middleB] = [a.slice(head, a.length - tail), b.slice(head, b.length - tail)];
  const [x, y] = [sharedWith(middleA, middleB), sharedWith(middleB, middleA)];
  const middle = myers(x.ids, y.ids) ?? splitAtAnchors(x.ids, y.ids, depth) ?? windowByWindow(x.ids, y.ids);
  return [
    ...diagonal(0, 0, head),
    ...middle.map(([i, j]): IndexPair => [head + (x.places[i] ?? 0), head + (y.places[j] ?? 0)]),
    ...diagonal(a.length - tail, b.length - tail, tail),
  ];
}

function sharedWith(lines: number[], other: number[]): { ids: number[]; places: number[] } {
  const known = new Set(other);
  return {
    ids: lines.filter((id) => known.has(id)),
    places: lines.flatMap((id, place) => (known.has(id) ? place : [])),
  };
}

function diagonal(i: number, j: number, length: number): IndexPair[] {
  return Array.from({ length }, (_, step) => [i + step, j + step]);
}

function myers(a: number[], b: number[]): IndexPair[] | undefined {
  if (a.length === 0 || b.length === 0) return [];
  if (Math.abs(a.length - b.length) > MOST_DIFFERENCES) return undefined;
  let [i, j] = [0, 0];
  return diffArrays(a, b, { maxEditLength: MOST_DIFFERENCES })?.flatMap(({ added, removed, count }) => {
    const pairs = added || removed ? [] : diagonal(i, j, count);
    if (!added) i += count;
    if (!removed) j += count;
    return pairs;
  });
}

function splitAtAnchors(a: number[], b: number[], depth: number): IndexPair[] | undefined {
  const anchors = depth < DEEPEST_SPLIT ? findAnchors(a, b) : [];
  if (anchors.length === 0) return undefined;
  const pairs: IndexPair[] = [];
  let [start, from] = [0, 0];
  for (const [end, to] of [...anchors, [a.length, b.length] as const]) {
    if (end > start && to > from) {
      for (const [i, j] of commonPairs(a.slice(start, end), b.slice(from, to), depth + 1)) {
        pairs.push([start + i, from + j]);
      }
    }
    if (end < a.length) pairs.push([end, to]);
    [start, from] = [end + 1, to + 1];
  }
  return pairs;
}

/** Finds anchors as patience diff does. A CRD has few unique lines, so runs of 1, 2, 4... lines are tried too. */
function findAnchors(a: number[], b: number[]): IndexPair[] {
  let best: IndexPair[] = [];
  let runs = [a, b] as const;
  for (let length = 1; length <= LONGEST_ANCHOR; length *= 2) {
    const chain = longestAscending(uniquePairs(...runs));
    if (chain.length > best.length) best = chain;
    if (best.length > a.length / 2) break;
    const ids = new Map<number, number>();
    const doubled = (run: number[]): number[] =>
      run.slice(length).map((second, at) => intern(ids, (run[at] ?? 0) * 2 ** 26 + second));
    runs = [doubled(runs[0]), doubled(runs[1])];
  }
  return best;
}

function uniquePairs(a: number[], b: number[]): IndexPair[] {
  const onlyPlaces = (ids: number[]): Map<number, number> => {
    const places = new Map<number, number>();
    for (const [place, id] of ids.entries()) places.set(id, places.has(id) ? GONE : place);
    return places;
  };
  const inB = onlyPlaces(b);
  return [...onlyPlaces(a)]
    .map(([id, i]): IndexPair => [i, inB.get(id) ?? GONE])
    .filter((pair) => !pair.includes(GONE));
}

function longestAscending(pairs: IndexPair[]): IndexPair[] {
  interface Link {
    readonly pair: IndexPair;
    readonly previous: Link | undefined;
  }
  const piles: Link[] = [];
  for (const pair of pairs) {
    let [low, high] = [0, piles.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((piles[middle]?.pair[1] ?? 0) < pair[1]) low = middle + 1;
      else high = middle;
    }
    piles[low] = { pair, previous: piles[low - 1] };
  }
  const chain: IndexPair[] = [];
  for (let link = piles.at(-1); link; link = link.previous) chain.push(link.pair);
  return chain.reverse();
}

/** Matches text with nothing unique in it, one window at a time. Only the first half of each result is trusted. */
function windowByWindow(a: number[], b: number[]): IndexPair[] {
  const pairs: IndexPair[] = [];
  let [start, from] = [0, 0];
  while (start < a.length && from < b.length) {
    const found = myers(a.slice(start, start + WINDOW), b.slice(from, from + WINDOW)) ?? [];
    const trusted = found.slice(0, Math.ceil(found.length / 2));
    for (const [i, j] of trusted) pairs.push([start + i, from + j]);
    const [i, j] = trusted.at(-1) ?? [WINDOW - 1, WINDOW - 1];
    [start, from] = [start + i + 1, from + j + 1];
  }
  return pairs;
}
