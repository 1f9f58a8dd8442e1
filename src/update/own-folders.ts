// Helps with packages whose source is a folder of the user's own.

import { posix, resolve } from "node:path";
import { KubegraftError } from "../base/errors.ts";
import { vendorFolder } from "../project/layout.ts";
import { lockedPackage } from "../project/lock.ts";
import { readSeries } from "../project/patch-files.ts";
import { isRuntime, type Project, packageConfig, packageNames } from "../project/project.ts";
import type { Vendored } from "../project/vendored.ts";
import { differsFromLock } from "../sources/local.ts";
import { isInside, statOf } from "../system/files.ts";

/**
 * Warns if a folder of the user's manifests has changed since it was vendored. Such edits reach `rendered/` only
 * through `update`, which is easy to forget. Charts are not checked, because reading each one twice would double the
 * time of an unchanged render.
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

/**
 * Points an error at the user's own folder if `vendor/` would be a plain copy of it. A failed update leaves `vendor/`
 * unchanged, so the faulty text is only in that folder.
 */
export function inOwnFolder(project: Project, name: string, error: KubegraftError): KubegraftError {
  const vendor = `${vendorFolder(name)}/`;
  const isAboutText = ["invalid-yaml", "invalid-encoding", "not-an-object"].includes(error.code);
  if (!isAboutText || !error.place?.startsWith(vendor) || !packageNames(project).includes(name)) return error;
  const { source, prepare } = packageConfig(project, name);
  const [spec, ...others] = source;
  if (!spec || !("local" in spec) || spec.into || others.length > 0 || prepare.length > 0) return error;
  const isFolder = statOf(resolve(project.root, spec.local))?.isDirectory();
  if (!isFolder || readSeries(project.root, name).length > 0) return error;
  const place = posix.join(spec.local, error.place.slice(vendor.length));
  const hint = error.code === "not-an-object" ? "Correct the file." : error.hint;
  return new KubegraftError(error.code, error.message, { place, hint });
}
