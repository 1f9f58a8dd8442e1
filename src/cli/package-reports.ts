import { plural } from "../base/text.ts";
import type { PackageReport } from "../update/report.ts";
import type { PatchReport } from "../update/series.ts";
import { type Terminal, table } from "./terminal.ts";

export function printPackages(terminal: Terminal, packages: readonly PackageReport[]): void {
  for (const { name, error } of packages) if (error) terminal.fail(error, name);
  const headings = table(packages.map((report) => [report.name, versions(report), outcome(report)]));
  const lines = packages.flatMap(({ patches, status }, index) => [
    headings[index] ?? "",
    ...(status === "unchanged" ? [] : patchLines(patches)),
  ]);
  terminal.result({ packages }, packages.length > 0 ? lines : ["No packages yet. Add one with `kubegraft add`."]);
}

function versions({ from, to }: PackageReport): string {
  return from && to && from !== to ? `${from} -> ${to}` : (to ?? from ?? "");
}

function outcome({ status, objects, renderedChanges }: PackageReport): string {
  return status === "updated" && objects !== undefined
    ? `updated: ${plural(objects, "object")}, ${plural(renderedChanges, "rendered file")} changed`
    : status;
}

/** Returns one line for each patch. A conflict shows only its first line here, since the error has the details. */
export function patchLines(patches: readonly PatchReport[], prefix = "  "): string[] {
  const why = ({ name, verdict, reasons }: PatchReport): string =>
    verdict === "conflict" ? (reasons[0]?.split("\n")[0]?.replace(`${name}: `, "") ?? "") : reasons.join("; ");
  return table(patches.map((patch) => [patch.verdict.padEnd("conflict".length), patch.name, why(patch)])).map(
    (line) => prefix + line,
  );
}
