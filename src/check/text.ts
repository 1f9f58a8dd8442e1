import { remember } from "../base/parallel.ts";
import { indent, plural } from "../base/text.ts";
import type { CheckReport, Merged } from "./check.ts";

/** Findings by rule and package. Errors come last, next to the count, where a log ends. */
export function reportLines({ findings, summary }: CheckReport, { nameClusters }: { nameClusters: boolean }): string[] {
  const groups = new Map<string, Merged[]>();
  for (const severity of ["warning", "error"]) {
    for (const finding of findings.filter((each) => each.severity === severity)) {
      const heading = [severity, finding.package, finding.rule].filter(Boolean).join(": ");
      remember(groups, heading, () => []).push(finding);
    }
  }

  const describe = ({ message, place, clusters, fix }: Merged, index: number, group: Merged[]): string[] => [
    indent(message),
    indent(`at ${place}${nameClusters && clusters ? ` (${clusters.join(", ")})` : ""}`, "    "),
    // Neighbours often share a fix.
    ...(fix === group[index + 1]?.fix ? [] : [indent(`fix: ${fix}`)]),
  ];
  const counts = [plural(summary.errors, "error"), plural(summary.warnings, "warning")];
  if (summary.waived > 0) counts.push(`${summary.waived} waived`);
  return [...[...groups].flatMap(([heading, group]) => [heading, ...group.flatMap(describe), ""]), counts.join(", ")];
}
