import { atMost, groupsOf } from "../collections.ts";
import type { PackageSummary, Review } from "../model.ts";
import { code, plain, visible } from "../phrase.ts";
import { foldedLine, isOnlyChurn, objectHeading, objectLines } from "./details.ts";
import {
  causePhrase,
  countsPhrase,
  factsPhrase,
  headline,
  riskGroups,
  subjectOf,
  topicsOf,
  versionPhrase,
  whereIn,
} from "./wording.ts";

type Style = "bold" | "dim" | "red" | "yellow" | "green" | "cyan";
export type StyledLine = string | { readonly text: string; readonly style: Style };

const LEVEL_STYLES = { high: "red", medium: "yellow", info: "cyan" } as const;
const MARK_STYLES: Readonly<Record<string, Style>> = { "+": "green", "-": "red", "!": "yellow", "#": "dim" };
const ITEMS_IN_A_TOPIC = 6;
/** A new object is cut short, because its file shows all of it. */
const LINES_OF_A_NEW_OBJECT = 60;

export function textLines(review: Review): StyledLine[] {
  const sections: [string, StyledLine[]][] = [
    ["Risks", riskLines(review)],
    ["Details", detailLines(review)],
  ];
  return [
    { text: visible(`${review.base} → ${review.head}: ${headline(review)}`), style: "bold" },
    ...review.packages.flatMap((summary) => packageLines(review, summary)),
    ...sections.flatMap(([title, lines]): StyledLine[] =>
      lines.length > 0 ? ["", { text: title, style: "bold" }, ...lines] : [],
    ),
  ];
}

function packageLines(review: Review, summary: PackageSummary): StyledLine[] {
  const where = whereIn(review, summary);
  const heading = [code(summary.name), versionPhrase(summary), where && `on ${where}`].filter(Boolean).join("  ");
  const topics: [string, string[]][] = [
    ["Cause", [causePhrase(review, summary)].filter(Boolean)],
    ["Objects", [countsPhrase(summary)]],
    ...topicsOf(summary),
  ];
  return [
    "",
    { text: plain(heading), style: "bold" },
    ...topics.flatMap(([topic, items]) =>
      atMost(items, ITEMS_IN_A_TOPIC, (count) => `and ${count} more`).map(
        (item, index) => `  ${(index === 0 ? topic : "").padEnd(9)}${plain(item)}`,
      ),
    ),
  ];
}

function riskLines(review: Review): StyledLine[] {
  return riskGroups(review).flatMap(({ id, level, advice, cases }): StyledLine[] => [
    { text: `  ${id} (${level}): ${plain(advice)}`, style: LEVEL_STYLES[level] },
    ...cases.map(({ change, facts }) => plain(`    ${subjectOf(review, change)}: ${factsPhrase(id, facts)}`)),
  ]);
}

function detailLines(review: Review): StyledLine[] {
  const styled = (line: string): StyledLine => {
    const style = MARK_STYLES[line.charAt(0)];
    return style ? { text: `  ${line}`, style } : `  ${line}`;
  };
  return groupsOf(review.changes, (change) => change.package).flatMap((changes) => {
    const folded = foldedLine(changes);
    const objects = changes
      .filter((change) => !isOnlyChurn(change))
      .flatMap((change): StyledLine[] => {
        const most = change.change === "added" ? LINES_OF_A_NEW_OBJECT : Infinity;
        return [
          { text: `${visible(change.package)}: ${objectHeading(review, change)}`, style: "cyan" },
          ...atMost(objectLines(change), most, (count) => `# and ${count} more lines`).map(styled),
        ];
      });
    return [
      ...objects,
      ...(folded ? [{ text: `${visible(changes[0].package)}: ${folded.slice(2)}`, style: "dim" } as const] : []),
    ];
  });
}
