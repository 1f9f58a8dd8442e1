import { plural } from "../../base/text.ts";
import { atMost } from "../collections.ts";
import type { PackageSummary, Review } from "../model.ts";
import { clauses, code, listed, type Phrase } from "../phrase.ts";
import { detailsWithin, sizeOf } from "./markdown-details.ts";
import {
  causePhrase,
  countsPhrase,
  factsPhrase,
  headline,
  type RiskGroup,
  riskGroups,
  subjectOf,
  topicsOf,
  versionPhrase,
  whereIn,
} from "./wording.ts";

/**
 * GitHub refuses a comment of over 65,536 characters. This limit counts bytes, to be safe, and leaves room for a
 * footer.
 */
const ROOM = 64_800;
const SIGNS = { high: "🔴", medium: "🟠", info: "🔵" };

/** How many entries the summary above the details may list. */
interface SummaryLimits {
  readonly packages: number;
  readonly topicItems: number;
  readonly high: RiskLimits;
  readonly medium: RiskLimits;
  readonly info: RiskLimits;
}

/** How many facts to list for each object, and how many objects for each group of risks. The rest are only counted. */
type RiskLimits = readonly [facts: number, cases: number];

const ALL = Infinity;
const WHOLE: RiskLimits = [ALL, ALL];
const BRIEF: RiskLimits = [1, ALL];
const NAMES: RiskLimits = [0, ALL];
const FEW: RiskLimits = [1, 10];

/** The first limits whose summary fits are used, and the details get the remaining room. High risks are cut last. */
const LIMITS: readonly SummaryLimits[] = [
  { packages: ALL, topicItems: 8, high: WHOLE, medium: WHOLE, info: WHOLE },
  { packages: ALL, topicItems: 1, high: WHOLE, medium: WHOLE, info: WHOLE },
  { packages: 100, topicItems: 0, high: WHOLE, medium: WHOLE, info: WHOLE },
  { packages: 20, topicItems: 0, high: WHOLE, medium: WHOLE, info: NAMES },
  { packages: 20, topicItems: 0, high: WHOLE, medium: BRIEF, info: NAMES },
  { packages: 20, topicItems: 0, high: WHOLE, medium: NAMES, info: NAMES },
  { packages: 20, topicItems: 0, high: BRIEF, medium: NAMES, info: NAMES },
  { packages: 20, topicItems: 0, high: NAMES, medium: NAMES, info: NAMES },
  // From here on, not even the names of all objects fit.
  { packages: 20, topicItems: 0, high: WHOLE, medium: WHOLE, info: FEW },
  { packages: 20, topicItems: 0, high: BRIEF, medium: NAMES, info: FEW },
  { packages: 20, topicItems: 0, high: BRIEF, medium: FEW, info: FEW },
  { packages: 20, topicItems: 0, high: NAMES, medium: FEW, info: FEW },
  { packages: 20, topicItems: 0, high: [0, 100], medium: [0, 10], info: [0, 10] },
  { packages: 5, topicItems: 0, high: [0, 10], medium: [0, 2], info: [0, 2] },
  { packages: 2, topicItems: 0, high: [0, 1], medium: [0, 1], info: [0, 1] },
];

/** Formats a review as a pull-request comment. */
export function markdownLines(review: Review): string[] {
  const risks = riskGroups(review);
  let summary: string[] = [];
  const limits = LIMITS.find((each) => {
    summary = summaryLines(review, risks, each);
    return sizeOf(summary) <= ROOM;
  });
  const { lines, complete } = detailsWithin(review, ROOM - sizeOf(summary));
  const apology = "_This comment is shortened to fit. `kubegraft diff` prints all of it._";
  return [...summary, ...lines, ...(complete && limits === LIMITS[0] ? [] : ["", apology])];
}

function summaryLines(review: Review, risks: readonly RiskGroup[], limits: SummaryLimits): string[] {
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? ["", `### ${title}`, ...lines] : [];
  return [
    `## kubegraft diff: ${headline(review)}`,
    ...(review.packages.length > 0 ? ["", ...tableLines(review, limits)] : []),
    ...section(
      "Risks",
      risks.flatMap((group) => riskLines(review, group, limits)),
    ),
    ...(limits.topicItems > 0 ? section("Summary", topicLines(review, limits)) : []),
  ];
}

function tableLines(review: Review, limits: SummaryLimits): string[] {
  const columns: [string, (summary: PackageSummary) => Phrase][] = [
    ["Package", ({ name }) => `**${code(name)}**`],
    ["Clusters", (summary) => whereIn(review, summary)],
    ["Version", versionPhrase],
    ["Cause", (summary) => causePhrase(review, summary)],
    ["Objects", countsPhrase],
  ];
  const used = columns.filter(([, cell]) => review.packages.some((summary) => cell(summary) !== ""));
  // A pipe ends a cell even inside a code span.
  const row = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll("|", "\\x7c")).join(" | ")} |`;
  const rows = review.packages.map((summary) => row(used.map(([, cell]) => cell(summary))));
  return [
    row(used.map(([title]) => title)),
    row(used.map(() => "---")),
    ...atMost(rows, limits.packages, (count) => row([`and ${count} more`])),
  ];
}

function riskLines(review: Review, { id, level, advice, cases }: RiskGroup, limits: SummaryLimits): string[] {
  const [mostFacts, mostCases] = limits[level];
  const lines = cases.map(({ change, facts }) =>
    mostFacts > 0
      ? `**${subjectOf(review, change)}**: ${factsPhrase(id, facts, mostFacts)}`
      : subjectOf(review, change),
  );
  const rest = (count: number): Phrase => {
    const packages = new Set(cases.slice(-count).map(({ change }) => change.package));
    return `${plural(count, "more object")}, in ${listed([...packages].map(code), 3)}`;
  };
  return [`- ${SIGNS[level]} **${id}**: ${advice}`, ...atMost(lines, mostCases, rest).map((line) => `  - ${line}`)];
}

function topicLines(review: Review, limits: SummaryLimits): string[] {
  return review.packages.flatMap((summary) => {
    const lines = topicsOf(summary).flatMap(([topic, items]) =>
      items.length > 2 && limits.topicItems > 2
        ? [
            `- **${topic}**`,
            ...atMost(items, limits.topicItems, (count) => `and ${count} more`).map((item) => `  - ${item}`),
          ]
        : `- **${topic}**: ${clauses(items, limits.topicItems)}`,
    );
    if (review.packages.length === 1 || lines.length === 0) return lines;
    const where = whereIn(review, summary);
    return [`- **${code(summary.name)}**${where && ` on ${where}`}`, ...lines.map((line) => `  ${line}`)];
  });
}
