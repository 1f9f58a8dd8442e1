// Runs the user's regular expressions of a custom check over its log.

import { setImmediate as breathe } from "node:timers/promises";
import { RE2JS } from "re2js";
import type { Check } from "../../api/check.ts";
import { messageOf } from "../../base/errors.ts";
import { type AttemptOutcome, badSetup } from "./outcome.ts";

// RE2's time grows with pattern size times line length. Both are limited, so no line blocks the process for long.
const MOST_INSTRUCTIONS = 2000;
const LONGEST_LINE = 16 * 1024;
const SLICE_MILLISECONDS = 20;
const MOST_SECONDS = 60;

export class PatternTooSlow extends Error {}

/** Returns a `BadSetup` outcome if one of the check's patterns cannot be used. */
export function patternProblem({ custom = {} }: Check): AttemptOutcome | undefined {
  const patterns = [
    ...(custom.metrics ?? []).map(({ name, pattern }) => ({ place: `The pattern of ${name}`, pattern, groups: 1 })),
    { place: "progressPattern", pattern: custom.progressPattern, groups: 0 },
    { place: "checkpoint.pattern", pattern: custom.checkpoint?.pattern, groups: 0 },
  ];
  const invalid = (message: string): AttemptOutcome => badSetup("InvalidPattern", message);
  for (const { place, pattern, groups } of patterns) {
    if (pattern === undefined) continue;
    try {
      const compiled = RE2JS.compile(pattern);
      if (compiled.programSize() > MOST_INSTRUCTIONS)
        return invalid(`${place} is too complex. Use smaller repeat counts.`);
      if (compiled.groupCount() < groups) return invalid(`${place} needs parentheses around the number.`);
    } catch (error) {
      return invalid(`${place} is not an RE2 expression: ${messageOf(error)}`);
    }
  }
  return undefined;
}

/** Yields the first group of each matching line. It pauses often, so that the Lease can be renewed meanwhile. */
export async function* matchesIn(log: string, pattern: string): AsyncGenerator<string> {
  const compiled = RE2JS.compile(pattern);
  let spent = 0;
  let sliceBegan = performance.now();
  // A progress bar ends its lines with a carriage return alone.
  for (const [line] of log.matchAll(/[^\r\n]+/g)) {
    const match = line.length > LONGEST_LINE ? null : compiled.exec(line);
    if (match) yield match[1] ?? "";
    const slice = performance.now() - sliceBegan;
    if (slice < SLICE_MILLISECONDS) continue;
    spent += slice;
    if (spent > MOST_SECONDS * 1000)
      throw new PatternTooSlow(`Reading the log with ${pattern} took over ${MOST_SECONDS} s.`);
    await breathe();
    sliceBegan = performance.now();
  }
}

export async function occursIn(log: string, pattern: string): Promise<boolean> {
  return !(await matchesIn(log, pattern).next()).done;
}
