import { sep } from "node:path";
import { remember } from "../base/parallel.ts";
import type { Project } from "../project/project.ts";
import { fingerprint } from "../system/cache.ts";
import { warnOfEditedFolders } from "../update/own-folders.ts";
import { ClusterTree } from "./cluster-tree.ts";
import { expiringCertificate } from "./expiring-certificate.ts";
import type { Finding } from "./finding.ts";
import { gpuToleration } from "./gpu-toleration.ts";
import { ignoredFiles } from "./ignored-files.ts";
import { missingCrd } from "./missing-crd.ts";
import { runtimeImage } from "./runtime-image.ts";
import { schema } from "./schema/index.ts";
import { applyToServer } from "./server/index.ts";
import { staleRender } from "./stale-render.ts";
import { startupProbe } from "./startup-probe.ts";
import { strayPatch } from "./stray-patch.ts";
import { syncDeadlock } from "./sync-deadlock.ts";
import { vendorModified } from "./vendor-modified.ts";
import { applyWaivers, type Waived } from "./waivers.ts";

/** A finding, once for all the clusters that have it. `cluster` and `place` are those of the first. */
export type Merged<T extends Finding = Finding> = T & { readonly clusters?: readonly string[] };

export interface CheckReport {
  readonly findings: readonly Merged[];
  readonly waived: readonly Merged<Waived>[];
  readonly summary: { readonly errors: number; readonly warnings: number; readonly waived: number };
}

/** Runs every rule. Writes nothing in the project. */
export async function check(project: Project, { server }: { server: boolean }): Promise<CheckReport> {
  const fingerprints = new Map<string, string>();
  const [ignored, modified] = await Promise.all([
    // Git works meanwhile.
    ignoredFiles(project),
    vendorModified(project, (vendored) => {
      fingerprints.set(vendored.name, fingerprint(vendored.found));
      warnOfEditedFolders(project, vendored);
    }),
  ]);
  const all = [...modified, ...ignored, ...(await staleRender(project, fingerprints)), ...strayPatch(project)];
  for (const cluster of project.clusters) {
    const tree = new ClusterTree(project.root, cluster);
    all.push(
      ...tree.unreadable,
      ...schema(tree),
      ...missingCrd(tree),
      ...syncDeadlock(tree),
      ...expiringCertificate(tree, new Date()),
      ...startupProbe(tree),
      ...runtimeImage(tree),
      ...gpuToleration(tree),
      ...(server ? await applyToServer(project, tree) : []),
    );
  }

  // An error from reading a folder names it in full.
  const placed = all.map((finding) => ({ ...finding, place: finding.place.replace(project.root + sep, "") }));
  const sorted = applyWaivers(project, placed, server ? [] : ["server"]);
  const [findings, waived] = [merge(sorted.findings), merge(sorted.waived)];
  const errors = findings.filter(({ severity }) => severity === "error");
  const warnings = findings.filter(({ severity }) => severity === "warning");
  return {
    findings: [...errors, ...warnings],
    waived,
    summary: { errors: errors.length, warnings: warnings.length, waived: waived.length },
  };
}

function merge<T extends Finding>(findings: readonly T[]): Merged<T>[] {
  const alike = new Map<string, T[]>();
  for (const finding of findings) {
    const file = finding.place.replace(/^rendered\/[^/]+|:\d+$/g, "");
    remember(alike, JSON.stringify({ ...finding, place: file, cluster: undefined }), () => []).push(finding);
  }
  return [...alike.values()].map((group) => {
    const clusters = [...new Set(group.flatMap(({ cluster }) => cluster ?? []))];
    return { ...(group[0] as T), ...(clusters.length > 0 && { clusters }) };
  });
}
