import { abbreviate } from "../base/text.ts";
import { vendorFolder } from "../project/layout.ts";
import { unappliedPatches } from "../project/patch-files.ts";
import { declaredNames, unknownPackage, type WritableProject } from "../project/project.ts";
import { warnOfStrayPatches } from "../project/stray-patches.ts";
import { editedPaths, type Vendored } from "../project/vendored.ts";
import type { GeneratedChoice } from "../render/model.ts";
import { RenderedCluster } from "../render/output/rendered-cluster.ts";
import { applyPlans } from "./apply.ts";
import { warnOfEditedFolders } from "./own-folders.ts";
import type { PackageReport } from "./report.ts";

/** Renders `vendor/` as it is, edits included, so that a change can be tried before it is saved. */
export async function render(
  project: WritableProject,
  packages: readonly string[] | undefined,
  generated?: GeneratedChoice,
  finishHandovers?: boolean,
): Promise<PackageReport[]> {
  const declared = declaredNames(project);
  const isRendered = (name: string): boolean =>
    project.clusters.some((cluster) =>
      new RenderedCluster(project.root, cluster.name).packages.some((each) => each.name === name),
    );
  const unknown = packages?.find((name) => !declared.includes(name) && !isRendered(name));
  if (unknown !== undefined) throw unknownPackage(unknown, declared);

  // Each package is looked at when its turn comes, so that helm need not wait until all have been read.
  const onRead = (vendored: Vendored): void => {
    warnIfOutOfStep(project, vendored);
    warnOfEditedFolders(project, vendored);
  };
  warnOfStrayPatches(project, packages);
  return applyPlans(project, [], { packages, generated, finishHandovers, onRead, render: true });
}

function warnIfOutOfStep({ root, notify }: WritableProject, vendored: Vendored): void {
  const { name } = vendored;
  if (vendored.record === undefined) return;
  const warn = (message: string): void => notify({ level: "warning", package: name, message });
  const edited = editedPaths(vendored);
  const unapplied = unappliedPatches(root, vendored);
  if (edited.length > 0)
    warn(
      `${vendorFolder(name)} has unsaved edits (${abbreviate(edited)}); keep them with \`kubegraft patch save ${name} NAME\``,
    );
  if (unapplied.length > 0)
    warn(`${abbreviate(unapplied)} changed since it was vendored; run \`kubegraft update ${name} --locked\``);
}
