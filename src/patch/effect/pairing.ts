import { minus } from "./flatten.ts";

/** The share of their values that two things must have in common to count as one thing under two names. */
export const ALIKE = 0.4;
/** Comparing every pair is given up when there are more pairs than this. */
export const MOST_COMPARISONS = 250_000;

/** Returns the share of their values that two lists have in common, from 0 to 1. */
export function likeness(one: readonly string[], other: readonly string[]): number {
  const total = one.length + other.length;
  return total === 0 ? 1 : (2 * (one.length - minus(one, other).length)) / total;
}

/**
 * Pairs the candidates that are each other's best match, ahead of every rival by more than `margin`. A score of 0 means
 * no match.
 */
export function pairBest<T>(
  gone: readonly T[],
  rivalsFor: (from: T) => readonly T[],
  scoreOf: (from: T, to: T) => number,
  margin = 0,
): Map<T, T> {
  const best = new Map<T, { partner: T; score: number; second: number }>();
  const offer = (candidate: T, partner: T, score: number): void => {
    const leader = best.get(candidate);
    if (leader && score <= leader.score) leader.second = Math.max(leader.second, score);
    else best.set(candidate, { partner, score, second: leader?.score ?? Number.NEGATIVE_INFINITY });
  };
  for (const from of gone) {
    for (const to of rivalsFor(from)) {
      const score = scoreOf(from, to);
      if (score === 0) continue;
      offer(from, to, score);
      offer(to, from, score);
    }
  }
  const choiceOf = (candidate: T): T | undefined => {
    const leader = best.get(candidate);
    return leader && leader.score - leader.second > margin ? leader.partner : undefined;
  };
  return new Map(
    gone.flatMap((from) => {
      const to = choiceOf(from);
      return to !== undefined && choiceOf(to) === from ? [[from, to]] : [];
    }),
  );
}
