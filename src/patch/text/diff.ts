import { indentOf, isBlank, type Lines } from "./lines.ts";
import { editsOf, type LineEdit, matchLines } from "./match.ts";
import { isContent, nestingOf, startsDocument } from "./syntax.ts";

const FURTHEST_SLIDE = 200;

/**
 * Returns the edits that turn `before` into `after`, comparing lines by `key`. A block added beside a look-alike can be
 * cut at several lines with the same result. A merge needs the cut that the author made, so each such edit slides to
 * where it covers whole blocks.
 */
export function diffLines(before: Lines, after: Lines, key = (line: string): string => line): LineEdit[] {
  const [a, b] = [before.map(key), after.map(key)];
  const pending = editsOf(matchLines(a, b), b.length).reverse();
  const settled: LineEdit[] = [];

  for (let edit = pending.pop(); edit; edit = pending.pop()) {
    const kind = kindOf(edit);
    if (kind === "replace") {
      settled.push(edit);
      continue;
    }
    const [keys, lines, first, end] =
      kind === "insert" ? [b, after, edit.from, edit.to] : [a, before, edit.start, edit.end];
    const [previous, next] = [settled.at(-1), pending.at(-1)];
    const above = edit.start - (previous?.end ?? 0);
    const below = (next?.start ?? a.length) - edit.end;
    let [up, down] = [0, 0];
    while (up < above && keys[first - up - 1] === keys[end - up - 1]) up++;
    while (down < below && keys[first + down] === keys[end + down]) down++;

    if (previous && up === above && kindOf(previous) === kind) {
      settled.pop();
      pending.push(join(previous, slide(edit, -up)));
    } else if (next && down === below && kindOf(next) === kind) {
      pending.pop();
      pending.push(join(slide(edit, down), next));
    } else {
      settled.push(slide(edit, bestSlide(lines, first, end, up, down)));
    }
  }
  return settled;
}

function kindOf(edit: LineEdit): "insert" | "delete" | "replace" {
  return edit.start === edit.end ? "insert" : edit.from === edit.to ? "delete" : "replace";
}

function slide({ start, end, from, to }: LineEdit, by: number): LineEdit {
  return { start: start + by, end: end + by, from: from + by, to: to + by };
}

function join(first: LineEdit, second: LineEdit): LineEdit {
  return { start: first.start, end: second.end, from: first.from, to: second.to };
}

function bestSlide(lines: Lines, first: number, end: number, up: number, down: number): number {
  if (up + down === 0) return 0;
  let best = { by: 0, cost: Number.POSITIVE_INFINITY };
  for (let by = -Math.min(up, FURTHEST_SLIDE); by <= Math.min(down, FURTHEST_SLIDE); by++) {
    const { opens, closes } = nestingOf(lines.slice(first + by, end + by));
    const cost = 1000 * (opens + closes) + cutCost(lines, first + by) + cutCost(lines, end + by);
    if (cost <= best.cost) best = { by, cost };
  }
  return best.by;
}

/** Scores a cut above line `at`. The deeper inside a block, the higher the cost. */
function cutCost(lines: Lines, at: number): number {
  const next = lines.slice(at, at + 10).find(isContent);
  const depth = next === undefined || startsDocument(next) ? -1 : indentOf(next);
  return 2 * depth + (isBlank(lines[at - 1] ?? "") || isBlank(lines[at] ?? "") ? 0 : 1);
}
