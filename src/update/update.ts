import { limiter } from "../base/parallel.ts";
import { track } from "../base/progress.ts";
import { sourcedPackages, type WritableProject } from "../project/project.ts";
import { warnOfStrayPatches } from "../project/stray-patches.ts";
import type { GeneratedChoice } from "../render/generated/keep.ts";
import { applyPlans } from "./apply.ts";
import { inOwnFolder } from "./own-folders.ts";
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
  warnOfStrayPatches(project, options.packages);
  return reports.map((report) => ({
    ...report,
    error: report.error && inOwnFolder(project, report.name, report.error),
  }));
}
