import { lowest } from "../../base/lists.ts";
import { endsOf, type NamePair, pairOf } from "./pairs.ts";

export interface CoverOptions {
  /** The pairs to test, in order of priority. Each maps to the most open pairs that its run may contain. */
  readonly open: ReadonlyMap<NamePair, number>;
  /** Pairs that no run may hold. */
  readonly barred: ReadonlySet<NamePair>;
  /** The free nodes that can represent each end of a pair, best first. `cover` removes the nodes that it uses. */
  readonly nodes: ReadonlyMap<string, string[]>;
  readonly maxNodesPerRun: number;
}

/** Packs as many open pairs as the nodes allow into a few disjoint runs. A run that passes clears all its pairs. */
export function cover({ open, barred, nodes, maxNodesPerRun }: CoverOptions): string[][] {
  const uncovered = new Set(open.keys());
  const ends = [...new Set([...open.keys()].flatMap(endsOf))];
  const isFree = (end: string): boolean => (nodes.get(end)?.length ?? 0) > 0;
  const runs: string[][] = [];

  for (const seed of uncovered) {
    const members: string[] = endsOf(seed);
    if (!members.every(isFree)) continue;
    uncovered.delete(seed);
    let room = (open.get(seed) ?? 1) - 1;
    while (room > 0 && members.length < maxNodesPerRun) {
      const choices = ends
        .filter((end) => isFree(end) && !members.includes(end))
        .map((end) => ({ end, pairs: members.map((member) => pairOf(member, end)) }))
        .filter(({ pairs }) => !pairs.some((pair) => barred.has(pair)))
        .map(({ end, pairs }) => ({
          end,
          gained: pairs.filter((pair) => uncovered.has(pair)),
          cost: pairs.filter((pair) => open.has(pair)).length,
        }))
        .filter(({ gained, cost }) => gained.length > 0 && cost <= room);
      const best = lowest(choices, ({ gained, cost }) => [-gained.length, cost]);
      if (!best) break;
      members.push(best.end);
      room -= best.cost;
      for (const pair of best.gained) uncovered.delete(pair);
    }
    runs.push(members.map((end) => nodes.get(end)?.shift() as string));
  }
  return runs;
}
