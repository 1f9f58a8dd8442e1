import { groupBy } from "../base/lists.ts";
import { indent, plural } from "../base/text.ts";
import type { CheckReport, MergedFinding } from "./check.ts";

/** Formats the findings, grouped by rule and package. Errors come last, so that they show at the end of a log. */
export function reportLines({ findings, summary }: CheckReport, { nameClusters }: { nameClusters: boolean }): string[] {
  const bySeverity = ["warning", "error"].flatMap((severity) => findings.filter((each) => each.severity === severity));
  const groups = groupBy(bySeverity, (each) => [each.severity, each.package, each.rule].filter(Boolean).join(": "));

  const describe = (
    { message, place, clusters, fix }: MergedFinding,
    index: number,
    group: MergedFinding[],
  ): string[] => [
    indent(message),
    indent(`at ${place}${nameClusters && clusters ? ` (${clusters.join(", ")})` : ""}`, "    "),
    // Consecutive findings often share a fix, which is printed once.
    ...(fix === group[index + 1]?.fix ? [] : [indent(`fix: ${fix}`)]),
  ];
  const counts = [plural(summary.errors, "error"), plural(summary.warnings, "warning")];
  if (summary.waived > 0) counts.push(`${summary.waived} waived`);
  return [...[...groups].flatMap(([heading, group]) => [heading, ...group.flatMap(describe), ""]), counts.join(", ")];
}
