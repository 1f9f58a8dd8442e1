// What Flux and Argo CD do with an object that leaves its sync unit.

import { FLUX, hasFluxMark, hasSyncOption } from "../gitops/marks.ts";
import { groupKindOf, identityOf, type KubeObject, textAt, valueAt } from "../objects/object.ts";
import type { ClusterDiff, Placed } from "./model.ts";

const ENGINES = new Map([
  [`Kustomization.${FLUX}`, "Flux"],
  ["Application.argoproj.io", "Argo CD"],
]);

/** The folder of the project that one of our Kustomizations or Applications syncs. */
export function syncedFolder(object: KubeObject): string | undefined {
  if (!ENGINES.has(groupKindOf(object))) return undefined;
  const path = textAt(object, "spec", "path") ?? textAt(object, "spec", "source", "path");
  return path?.match(/rendered\/[^/]+\/packages\/[^/]+(\/[^/]+)?(?=\/?$)/)?.[0];
}

export function syncs(unit: KubeObject, folder: string): boolean {
  const top = syncedFolder(unit);
  return top !== undefined && `${folder}/`.startsWith(`${top}/`);
}

/** Whether a unit deletes what leaves it or, where the unit itself goes, all that it holds. */
export function prunes(unit: KubeObject, { unitGoes }: { unitGoes: boolean }): boolean {
  if (unit.kind === "Application") {
    return unitGoes
      ? JSON.stringify(unit.metadata.finalizers ?? []).includes("resources-finalizer.argocd.argoproj.io")
      : valueAt(unit, "spec", "syncPolicy", "automated", "prune") === true;
  }
  const policy = (unitGoes && textAt(unit, "spec", "deletionPolicy")) || "MirrorPrune";
  return policy === "MirrorPrune" ? valueAt(unit, "spec", "prune") === true : policy !== "Orphan";
}

/**
 * The engines that would delete the object as it goes, or moves to `destination`. They go by the live object and unit,
 * so only the protection at BASE counts.
 */
export function prunedBy({ object, folder }: Placed, { units }: ClusterDiff, destination?: string): string[] {
  const sparedByFlux =
    hasFluxMark(object, "prune", "disabled") ||
    hasFluxMark(object, "reconcile", "disabled") ||
    hasFluxMark(object, "ssa", "ignore");
  const owners = units.before.filter((unit) => syncs(unit, folder));
  // The units themselves, and whatever else lies outside them, are synced by something that we do not see.
  if (owners.length === 0) return sparedByFlux ? [] : ["Flux"];

  return owners.flatMap((unit) => {
    const next = units.after.find((each) => identityOf(each) === identityOf(unit));
    if (next && destination !== undefined && syncs(next, destination)) return [];
    const unitGoes = next === undefined;
    const option = unitGoes ? "Delete" : "Prune";
    const spared =
      unit.kind === "Application"
        ? hasSyncOption(object, `${option}=false`) || hasSyncOption(object, `${option}=confirm`)
        : sparedByFlux;
    return !spared && prunes(unit, { unitGoes }) ? (ENGINES.get(groupKindOf(unit)) ?? []) : [];
  });
}
