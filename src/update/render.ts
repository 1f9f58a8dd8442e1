import { vendorFolder } from "../project/layout.ts";
import { unappliedPatches } from "../project/patch-files.ts";
import { declaredNames, unknownPackage, type WritableProject } from "../project/project.ts";
import { warnOfStrayPatches } from "../project/stray-patches.ts";
import { abbreviate } from "../project/text.ts";
import { findTool } from "../project/tools.ts";
import { treeDigest } from "../project/tree.ts";
import { editedPaths, readVendored, type Vendored } from "../project/vendored.ts";
import type { GeneratedChoice } from "../render/keep.ts";
import { StandingCluster } from "../render/standing.ts";
import { applyPlans } from "./apply.ts";
import { warnOfEditedFolders } from "./own-folders.ts";
import type { PackageReport } from "./report.ts";

/** Renders `vendor/` as it is, edits included, so that a change can be tried before it is saved. */
export async function render(
  project: WritableProject,
  packages: readonly string[] | undefined,
  generated?: GeneratedChoice,
): Promise<PackageReport[]> {
  const declared = declaredNames(project);
  const digests = new Map<string, string>();
  for (const name of packages ?? declared) {
    if (declared.includes(name)) {
      const vendored = readVendored(project.root, name);
      // Helm can tell its version while the other packages are read. Any failure shows when it is needed.
      if (vendored.tree.has("Chart.yaml")) findTool("helm", project.notify).catch(() => {});
      warnIfOutOfStep(project, vendored);
      warnOfEditedFolders(project, vendored);
      digests.set(name, treeDigest(vendored.found));
    } else if (
      !project.clusters.some((cluster) =>
        new StandingCluster(project.root, cluster.name).packages.some((each) => each.name === name),
      )
    )
      throw unknownPackage(name, declared);
  }
  const reports = await applyPlans(project, [], { packages, generated, digests, render: true });
  warnOfStrayPatches(project, packages);
  return reports;
}

function warnIfOutOfStep({ root, notify }: WritableProject, vendored: Vendored): void {
  const { name } = vendored;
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
