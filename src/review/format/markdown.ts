import { plural } from "../../base/text.ts";
import { atMost, groupsOf } from "../collections.ts";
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
} from "./outline.ts";

/** GitHub refuses a comment of over 65,536 characters. Counting bytes is on the safe side, and leaves room for a footer. */
const ROOM = 64_800;
const SIGNS = { high: "🔴", medium: "🟠", info: "🔵" };

/** How much the part above the details says. */
interface Depth {
  readonly packages: number;
  readonly topicItems: number;
  readonly high: RiskDepth;
  readonly medium: RiskDepth;
  readonly info: RiskDepth;
}

/** The facts for each object, and the objects for each group of risks. The rest are counted. */
type RiskDepth = readonly [facts: number, cases: number];

const ALL = Infinity;
const WHOLE: RiskDepth = [ALL, ALL];
const BRIEF: RiskDepth = [1, ALL];
const NAMES: RiskDepth = [0, ALL];
const FEW: RiskDepth = [1, 10];

/** The first that fits is used. The details get only the room that it leaves, and the gravest risks give way last. */
const DEPTHS: readonly Depth[] = [
  { packages: ALL, topicItems: 8, high: WHOLE, medium: WHOLE, info: WHOLE },
  { packages: ALL, topicItems: 1, high: WHOLE, medium: WHOLE, info: WHOLE },
  { packages: 100, topicItems: 0, high: WHOLE, medium: WHOLE, info: WHOLE },
  { packages: 20, topicItems: 0, high: WHOLE, medium: WHOLE, info: NAMES },
  { packages: 20, topicItems: 0, high: WHOLE, medium: BRIEF, info: NAMES },
  { packages: 20, topicItems: 0, high: WHOLE, medium: NAMES, info: NAMES },
  { packages: 20, topicItems: 0, high: BRIEF, medium: NAMES, info: NAMES },
  { packages: 20, topicItems: 0, high: NAMES, medium: NAMES, info: NAMES },
  // From here on, not even the names fit.
  { packages: 20, topicItems: 0, high: WHOLE, medium: WHOLE, info: FEW },
  { packages: 20, topicItems: 0, high: BRIEF, medium: NAMES, info: FEW },
  { packages: 20, topicItems: 0, high: BRIEF, medium: FEW, info: FEW },
  { packages: 20, topicItems: 0, high: NAMES, medium: FEW, info: FEW },
  { packages: 20, topicItems: 0, high: [0, 100], medium: [0, 10], info: [0, 10] },
  { packages: 5, topicItems: 0, high: [0, 10], medium: [0, 2], info: [0, 2] },
  { packages: 2, topicItems: 0, high: [0, 1], medium: [0, 1], info: [0, 1] },
];

/** A pull-request comment. */
export function markdownLines(review: Review): string[] {
  const risks = riskGroups(review);
  let summary: string[] = [];
  const depth = DEPTHS.find((each) => {
    summary = summaryLines(review, risks, each);
    return sizeOf(summary) <= ROOM;
  });
  const { lines, complete } = detailsWithin(review, ROOM - sizeOf(summary));
  const apology = "_This comment is shortened to fit. `kubegraft diff` prints all of it._";
  return [...summary, ...lines, ...(complete && depth === DEPTHS[0] ? [] : ["", apology])];
}

function summaryLines(review: Review, risks: readonly RiskGroup[], depth: Depth): string[] {
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? ["", `### ${title}`, ...lines] : [];
  return [
    `## kubegraft diff: ${headline(review)}`,
    ...(review.packages.length > 0 ? ["", ...tableLines(review, depth)] : []),
    ...section(
      "Risks",
      risks.flatMap((group) => riskLines(review, group, depth)),
    ),
    ...(depth.topicItems > 0 ? section("Summary", topicLines(review, depth)) : []),
  ];
}

function tableLines(review: Review, depth: Depth): string[] {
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
    ...atMost(rows, depth.packages, (count) => row([`and ${count} more`])),
  ];
}

function riskLines(review: Review, { id, level, advice, cases }: RiskGroup, depth: Depth): string[] {
  const [mostFacts, mostCases] = depth[level];
  const lines = cases.map(({ change, facts }) =>
    mostFacts > 0
      ? `**${subjectOf(review, change)}**: ${factsPhrase(id, facts, mostFacts)}`
      : subjectOf(review, change),
  );
  const rest = (count: number): Phrase => {
    const packages = groupsOf(cases.slice(-count), ({ change }) => change.package);
    return `${plural(count, "more object")}, in ${listed(
      packages.map(([{ change }]) => code(change.package)),
      3,
    )}`;
  };
  return [`- ${SIGNS[level]} **${id}**: ${advice}`, ...atMost(lines, mostCases, rest).map((line) => `  - ${line}`)];
}

function topicLines(review: Review, depth: Depth): string[] {
  return review.packages.flatMap((summary) => {
    const lines = topicsOf(summary).flatMap(([topic, items]) =>
      items.length > 2 && depth.topicItems > 2
        ? [
            `- **${topic}**`,
            ...atMost(items, depth.topicItems, (count) => `and ${count} more`).map((item) => `  - ${item}`),
          ]
        : `- **${topic}**: ${clauses(items, depth.topicItems)}`,
    );
    if (review.packages.length === 1 || lines.length === 0) return lines;
    const where = whereIn(review, summary);
    return [`- **${code(summary.name)}**${where && ` on ${where}`}`, ...lines.map((line) => `  ${line}`)];
  });
}
