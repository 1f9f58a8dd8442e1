import { diffLines } from "../text/diff.ts";
import { indentOf, isBlank, type Lines, squeeze, wordsOf } from "../text/lines.ts";
import { editsOf, GONE, type LineEdit, type Matching, matchingOf, matchLines } from "../text/match.ts";
import { isContent, isDistinctive, keyAndValue } from "../text/syntax.ts";
import { recordsAround } from "./yaml-node.ts";
import type { YamlStructure } from "./yaml-structure.ts";

/** One side of a merge, with the base's lines matched to its own. A matched line may have been edited. */
export interface AlignedSide {
  readonly lines: Lines;
  readonly matching: Matching;
}

/** Matches one side's lines to the base. For YAML, `structures` holds the base's structure and this side's. */
export function align(base: Lines, lines: Lines, structures?: readonly [YamlStructure, YamlStructure]): AlignedSide {
  if (!structures) return { lines, matching: matchText(base, lines) };
  // Equal lines at the same address are matched first. That keeps look-alike containers and objects apart.
  const addressed = (text: Lines, structure: YamlStructure): (string | undefined)[] =>
    text.map((line, at) => {
      const parent = structure.at(at).at(-1)?.parent;
      return parent && isContent(line) ? `${parent.address}\n${squeeze(line)}` : undefined;
    });
  const anchors = matchUnique(addressed(base, structures[0]), addressed(lines, structures[1]));
  // The edited fields of a list item come next, before the same text in another item can claim them.
  const fields = (text: Lines, structure: YamlStructure): Lines =>
    text.map((_, at) => {
      const node = structure.at(at).at(-1);
      return node?.kind === "key" && recordsAround(node).length > 0 ? node.address : "";
    });
  const edited = refine(anchors, fields(base, structures[0]), fields(lines, structures[1]), matchUnique);
  return { lines, matching: refine(edited, base, lines, matchText) };
}

function matchText(base: Lines, lines: Lines): Matching {
  const exact = matchingOf(diffLines(base, lines), base.length);
  let matching = exact;
  if (exact.includes(GONE)) {
    // After a re-indent, exact matches are misleading, because they pair lines of different depths. Without a
    // re-indent, indentation tells repeated lines apart. So both ways are tried, and the cheaper matching wins.
    const refined = refine(exact, base, lines, (old, fresh) => matchLines(old.map(squeeze), fresh.map(squeeze)));
    const loose = matchingOf(diffLines(base, lines, squeeze), base.length);
    matching = costOf(loose, base, lines) < costOf(refined, base, lines) ? loose : refined;
  }
  return pairEdited(matching, base, lines);
}

/** Adds edited lines to a matching. It also looks past chance matches, such as the end of an unrelated comment. */
function pairEdited(coarse: Matching, base: Lines, lines: Lines): Matching {
  const matching = refine(coarse, base, lines, matchEdited);
  const stretches: LineEdit[] = [];
  for (const edit of editsOf(coarse, lines.length)) {
    const last = stretches.at(-1);
    if (!last || base.slice(last.end, edit.start).some(isDistinctive)) stretches.push(edit);
    else stretches[stretches.length - 1] = { ...last, end: edit.end, to: edit.to };
  }
  const matched = (part: Matching): number => part.filter((image) => image !== GONE).length;
  for (const { start, end, from, to } of stretches) {
    const current = matching.subarray(start, end);
    if (!current.includes(GONE)) continue;
    const [old, fresh] = [base.slice(start, end), lines.slice(from, to)];
    const other = refine(matchEdited(old, fresh), old, fresh, matchLines);
    if (matched(other) > matched(current)) current.set(other.map((image) => (image === GONE ? GONE : from + image)));
  }
  return matching;
}

/** Looks for more matches inside each replaced stretch. */
function refine(coarse: Matching, base: Lines, lines: Lines, match: (old: Lines, fresh: Lines) => Matching): Matching {
  const matching = coarse.slice();
  for (const { start, end, from, to } of editsOf(coarse, lines.length)) {
    if (start === end || from === to) continue;
    for (const [at, image] of match(base.slice(start, end), lines.slice(from, to)).entries()) {
      if (image !== GONE) matching[start + at] = from + image;
    }
  }
  return matching;
}

/** Scores a matching: one point for each unmatched line, and one each time the indentation shift changes. */
function costOf(matching: Matching, base: Lines, lines: Lines): number {
  let [cost, shift] = [0, 0];
  for (const [at, line] of base.entries()) {
    const image = lines[matching[at] ?? GONE];
    if (image === undefined) cost++;
    else if (!isBlank(line) && indentOf(image) - indentOf(line) !== shift) {
      shift = indentOf(image) - indentOf(line);
      cost++;
    }
  }
  return cost;
}

/** Pairs a line with its edited form, if only one line on each side has that YAML key or those first words. */
function matchEdited(old: Lines, fresh: Lines): Matching {
  return matchUnique(old.map(stemOf), fresh.map(stemOf));
}

/** Matches the keys that each side has exactly once. */
function matchUnique(old: readonly (string | undefined)[], fresh: readonly (string | undefined)[]): Matching {
  const uniqueOr = (keys: readonly (string | undefined)[], filler: string): Lines => {
    const counts = new Map<string | undefined, number>();
    for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
    return keys.map((key) => (key && counts.get(key) === 1 ? key : filler));
  };
  return matchLines(uniqueOr(old, "old"), uniqueOr(fresh, "new"));
}

function stemOf(line: string): string | undefined {
  if (!isDistinctive(line)) return undefined;
  const [margin = ""] = /^[ \t]*(- +)?/.exec(line) ?? [];
  const key = keyAndValue(line.slice(margin.length))?.key;
  return key === undefined ? `${margin} ${wordsOf(line).slice(0, 3).join(" ")}` : `${margin}${key}:`;
}
