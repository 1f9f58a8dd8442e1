import { vendorFolder } from "../project/layout.ts";
import { unappliedPatches } from "../project/patch-files.ts";
import { declaredNames, unknownPackage, type WritableProject } from "../project/project.ts";
import { abbreviate } from "../project/text.ts";
import { editedPaths, readVendored } from "../project/vendored.ts";
import type { GeneratedChoice } from "../render/keep.ts";
import { StandingCluster } from "../render/standing.ts";
import { applyPlans } from "./apply.ts";
import type { PackageReport } from "./report.ts";

/** Renders `vendor/` as it is, edits included, so that a change can be tried before it is saved. */
export async function render(
  project: WritableProject,
  packages: readonly string[] | undefined,
  generated?: GeneratedChoice,
): Promise<PackageReport[]> {
  const declared = declaredNames(project);
  for (const name of packages ?? declared) {
    if (declared.includes(name)) warnIfOutOfStep(project, name);
    else if (!project.clusters.some((cluster) => new StandingCluster(project.root, cluster.name).package(name).exists))
      throw unknownPackage(name, declared);
  }
  return applyPlans(project, [], { packages, generated, render: true });
}

function warnIfOutOfStep({ root, notify }: WritableProject, name: string): void {
  const vendored = readVendored(root, name);
  if (vendored.record === undefined) return;
  const warn = (message: string): void => notify({ level: "warning", package: name, message });
  const [edited, unapplied] = [editedPaths(vendored), unappliedPatches(root, vendored)];
  if (edited.length > 0)
    warn(
      `${vendorFolder(name)} has unsaved edits (${abbreviate(edited)}); keep them with \`kubegraft patch save ${name} NAME\``,
    );
  if (unapplied.length > 0)
    warn(`${abbreviate(unapplied)} changed since it was vendored; run \`kubegraft update ${name} --locked\``);
}
