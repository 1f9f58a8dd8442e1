import { compareText } from "../../base/text.ts";
import type { DisruptionRules, PolicyEntry } from "./policy.ts";

export interface MatchedEntry extends PolicyEntry {
  /** The entry's path or name. */
  readonly key: string;
}

const SOURCE_RANK = { Default: 0, User: 1, Pool: 2 } as const;

/** Returns the most specific entries for a file. An entry covers its path and everything below it. */
export function entriesForFile({ files }: DisruptionRules, path: string): MatchedEntry[] {
  const segments = segmentsOf(path);
  const covering = files
    .map((entry) => ({ ...entry, key: `/${segmentsOf(entry.path).join("/")}` }))
    .filter(({ key }) => matches([...segmentsOf(key), "**"], segments, "**", matchesName));
  return mostSpecific(covering, path);
}

export function entriesForUnit({ units }: DisruptionRules, name: string): MatchedEntry[] {
  const covering = units.map((entry) => ({ ...entry, key: entry.name })).filter(({ key }) => matchesName(key, name));
  return mostSpecific(covering, name);
}

/** Keeps all entries that tie, so that the order of the list never decides how much a node is disturbed. */
function mostSpecific(covering: MatchedEntry[], subject: string): MatchedEntry[] {
  const measures: ((match: MatchedEntry) => number)[] = [
    ({ key }) => Number(key === subject),
    ({ key }) => key.replaceAll("/**", "").replaceAll("*", "").length,
    ({ source }) => SOURCE_RANK[source],
  ];
  const winners = measures.reduce((best, measure) => {
    const most = Math.max(...best.map(measure));
    return best.filter((match) => measure(match) === most);
  }, covering);
  return winners.toSorted((a, b) => compareText(a.key, b.key));
}

function segmentsOf(path: string): string[] {
  return path.split("/").filter((segment) => segment !== "");
}

function matchesName(pattern: string, name: string): boolean {
  return matches([...pattern], [...name], "*", (a, b) => a === b);
}

/** Matches a wildcard pattern. It backtracks only to the last wildcard, so it cannot take exponential time. */
function matches(
  pattern: string[],
  parts: string[],
  wildcard: string,
  fits: (a: string, b: string) => boolean,
): boolean {
  let [at, part] = [0, 0];
  let retry: { at: number; part: number } | undefined;
  while (part < parts.length) {
    const expected = pattern[at];
    if (expected === wildcard) retry = { at: ++at, part };
    else if (expected !== undefined && fits(expected, parts[part] as string)) [at, part] = [at + 1, part + 1];
    else if (retry) [at, part] = [retry.at, ++retry.part];
    else return false;
  }
  return pattern.slice(at).every((each) => each === wildcard);
}
