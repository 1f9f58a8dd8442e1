import { editsOf, GONE, type LineEdit, type Matching } from "../text/match.ts";
import { isTerm, splitWords } from "../text/words.ts";
import type { AlignedSides, MergeChunk, Who } from "./chunks.ts";
import { LONGEST_LINE } from "./words.ts";

/** A longer stretch is a rewrite, in which similar lines are a matter of chance. */
const LONGEST_STRETCH = 30;

/** Pairs lines with their edited forms inside the given chunks, so that the edits can be merged word by word. */
export function pairSimilar(sides: AlignedSides, chunks: readonly MergeChunk[]): AlignedSides {
  const refined = (who: Who): Matching => {
    const matching = sides[who].matching.slice();
    const starts = new Set(chunks.flatMap((chunk) => chunk[who].map(({ start }) => start)));
    for (const edit of editsOf(sides[who].matching, sides[who].lines.length)) {
      if (starts.has(edit.start)) for (const [at, image] of pairsIn(edit, sides, who)) matching[at] = image;
    }
    return matching;
  };
  return {
    base: sides.base,
    ours: { ...sides.ours, matching: refined("ours") },
    theirs: { ...sides.theirs, matching: refined("theirs") },
  };
}

/** Pairs the lines that share half of their words, and more with each other than with any other line. */
function pairsIn({ start, end, from, to }: LineEdit, sides: AlignedSides, who: Who): [number, number][] {
  if (end - start === 1 && to - from === 1) return [[start, from]];
  if (Math.max(end - start, to - from) > LONGEST_STRETCH) return [];
  const [old, fresh] = [sides.base.slice(start, end).map(termsOf), sides[who].lines.slice(from, to).map(termsOf)];
  const pairs = old.flatMap((terms, at): [number, number][] => {
    const image = mostSimilar(terms, fresh);
    const twin = fresh[image];
    return twin && mostSimilar(twin, old) === at ? [[start + at, from + image]] : [];
  });
  return pairs.every(([, image], at) => image > (pairs[at - 1]?.[1] ?? GONE)) ? pairs : [];
}

function termsOf(line: string): ReadonlySet<string> {
  const words = line.length > LONGEST_LINE ? [] : splitWords(line);
  return new Set(words.map(({ text }) => text).filter(isTerm));
}

function mostSimilar(terms: ReadonlySet<string>, others: readonly ReadonlySet<string>[]): number {
  const scores = others.map(
    (other) => (2 * [...terms].filter((term) => other.has(term)).length) / (terms.size + other.size || 1),
  );
  const best = Math.max(...scores);
  return best >= 0.5 && scores.indexOf(best) === scores.lastIndexOf(best) ? scores.indexOf(best) : GONE;
}
