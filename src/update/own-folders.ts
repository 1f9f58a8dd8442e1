import { resolve } from "node:path";
import { isInside } from "../project/files.ts";
import { lockedPackage } from "../project/lock.ts";
import { isRuntime, type Project, packageConfig } from "../project/project.ts";
import type { Vendored } from "../project/vendored.ts";
import { differsFromLock } from "../sources/local.ts";

/**
 * The user's own manifests reach `rendered/` only through `update`, which is easy to forget after an edit. Charts are
 * left out: reading each one twice would double the time of a render that has nothing to do.
 */
export function warnOfEditedFolders(project: Project, { name, tree }: Vendored): void {
  if (isRuntime(project, name) || tree.has("Chart.yaml")) return;
  const { root, lock, notify } = project;
  for (const spec of packageConfig(project, name).source) {
    if (!("local" in spec) || !isInside(root, resolve(root, spec.local))) continue;
    if (!differsFromLock(root, spec, lockedPackage(lock, name)?.sources ?? [])) continue;
    const message = `${spec.local} changed since it was vendored; run \`kubegraft update ${name}\``;
    notify({ level: "warning", package: name, message });
  }
}
