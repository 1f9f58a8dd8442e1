import { basename } from "node:path/posix";
import type { Tree, TreeFile } from "../base/tree.ts";
import { isBinary, splitLines, squeeze } from "./text/lines.ts";

const LEAST_SIMILARITY = 0.5;
/** Charts are full of near copies, so the best candidate must lead the next by this much. */
const CLEAR_LEAD = 0.1;
const SAME_NAME_BONUS = 0.2;
const MOST_COMPARISONS = 250_000;

interface RenameCandidate {
  readonly path: string;
  readonly data: Buffer;
  readonly lines: ReadonlySet<string>;
}

/**
 * Maps the old path of each renamed file to its new path, where the content leaves no doubt. `wanted` limits which old
 * paths are looked for.
 */
export function findRenames(
  before: Tree,
  after: Tree,
  wanted: (path: string) => boolean = () => true,
): Map<string, string> {
  const onlyIn = (tree: Tree, other: Tree): [string, TreeFile][] =>
    [...tree].filter(([path, file]) => !other.has(path) && file.data.length > 0);
  const [left, arrived] = [onlyIn(before, after), onlyIn(after, before)];
  const sought = left.filter(([path]) => wanted(path)).length;
  const renames = new Map<string, string>();
  if (sought === 0 || arrived.length === 0 || sought * arrived.length > MOST_COMPARISONS) return renames;

  const [sources, targets] = [left.map(candidateOf), arrived.map(candidateOf)];
  for (const source of sources.filter(({ path }) => wanted(path))) {
    const target = clearBest(source, targets);
    if (target && clearBest(target, sources) === source) renames.set(source.path, target.path);
  }
  return renames;
}

function candidateOf([path, { data }]: [string, TreeFile]): RenameCandidate {
  return { path, data, lines: new Set(isBinary(data) ? [] : splitLines(data).map(squeeze).filter(Boolean)) };
}

function clearBest(file: RenameCandidate, others: readonly RenameCandidate[]): RenameCandidate | undefined {
  const [best, second] = others
    .map((other) => ({ other, score: scoreOf(file, other) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score);
  return best && best.score - (second?.score ?? 0) >= CLEAR_LEAD ? best.other : undefined;
}

function scoreOf(a: RenameCandidate, b: RenameCandidate): number {
  const stem = ({ path }: RenameCandidate): string => basename(path).replace(/\.[^.]*$/, "");
  const bonus = stem(a) === stem(b) ? SAME_NAME_BONUS : 0;
  if (a.data.equals(b.data)) return 2 + bonus;
  let shared = 0;
  for (const line of a.lines) if (b.lines.has(line)) shared++;
  const similarity = (2 * shared) / (a.lines.size + b.lines.size || 1);
  return similarity >= LEAST_SIMILARITY ? similarity + bonus : 0;
}
