import { join } from "node:path";
import { listFolder } from "../project/files.ts";
import { patchFolder } from "../project/layout.ts";
import { limiter } from "../project/parallel.ts";
import { OBJECT_PATCH, TEXT_PATCH } from "../project/patch-files.ts";
import { track } from "../project/progress.ts";
import { declaredNames, isRuntime, type Project, sourcedPackages, type WritableProject } from "../project/project.ts";
import { didYouMean } from "../project/text.ts";
import type { GeneratedChoice } from "../render/keep.ts";
import { applyPlans } from "./apply.ts";
import { type PlanOptions, planPackage } from "./plan.ts";
import type { PackageReport } from "./report.ts";
import { validatePackage } from "./upstream.ts";

export const DOWNLOADS_AT_ONCE = 6;

export interface UpdateOptions extends PlanOptions {
  /** Default: all. */
  readonly packages?: readonly string[] | undefined;
  readonly generated?: GeneratedChoice | undefined;
}

export async function update(project: WritableProject, options: UpdateOptions): Promise<PackageReport[]> {
  const names = sourcedPackages(project, options.packages);
  for (const name of names) validatePackage(project, name);
  if (!options.render)
    project.notify({
      level: "notice",
      message: "--no-render: rendered/ stays as it is, and the effect guard of patches is skipped",
    });

  const inTurn = limiter(DOWNLOADS_AT_ONCE);
  const plans = await Promise.all(
    names.map((name) =>
      track(
        "fetching",
        name,
        inTurn(() => planPackage(project, name, options)),
      ),
    ),
  );
  const reports = await applyPlans(project, plans, {
    ...options,
    prune: options.packages === undefined && !options.locked,
  });
  warnOfStrayPatches(project, reports, options.packages);
  return reports;
}

/** A patch in the wrong folder, or with the wrong ending, would never apply. */
function warnOfStrayPatches(
  project: Project,
  reports: readonly PackageReport[],
  only: readonly string[] | undefined,
): void {
  const present = reports.filter(({ status }) => status !== "removed").map(({ name }) => name);
  const known = [...new Set([...present, ...declaredNames(project)])];
  const clusters = project.clusters.map(({ name }) => name);
  const entries = (folder: string): string[] =>
    listFolder(join(project.root, folder))
      .map(({ name }) => name)
      .filter((name) => !/^\.|\.md$/i.test(name));
  const warn = (path: string, why: string): void =>
    project.notify({ level: "warning", message: `${path} is not applied: ${why}`.trim() });

  for (const name of entries("patches").filter((each) => only?.includes(each) ?? true)) {
    const folder = patchFolder(name);
    if (!known.includes(name)) {
      // Own charts are not known without a render.
      if (!project.hasApp || reports.some(({ objects }) => objects))
        warn(folder, `no package has that name. ${didYouMean(name, known) ?? ""}`);
      continue;
    }
    for (const file of entries(folder).filter(
      (each) => each !== "clusters" && !TEXT_PATCH.test(each) && !OBJECT_PATCH.test(each),
    )) {
      warn(`${folder}/${file}`, "a patch is a file that ends in .diff, .patch or .yaml");
    }
    for (const file of entries(folder).filter((each) => isRuntime(project, name) && TEXT_PATCH.test(each)))
      warn(`${folder}/${file}`, "the runtime takes only object patches");
    for (const cluster of entries(`${folder}/clusters`)) {
      const below = `${folder}/clusters/${cluster}`;
      if (!clusters.includes(cluster)) warn(below, `no cluster has that name. ${didYouMean(cluster, clusters)}`);
      for (const file of entries(below).filter((each) => !OBJECT_PATCH.test(each)))
        warn(`${below}/${file}`, "a cluster takes only object patches");
    }
  }
}
