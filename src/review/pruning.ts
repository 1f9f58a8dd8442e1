// Predicts what Flux and Argo CD do with an object that leaves its Kustomization or Application.

import { hasFluxMark, hasSyncOption, ROOT } from "../gitops/marks.ts";
import { deletionCascades, engineOf, prunes, shareOf } from "../gitops/owners.ts";
import { identityOf, type KubeObject, listAt, textAt } from "../objects/object.ts";
import type { ClusterDiff, PlacedObject } from "./model.ts";

function engineName(unit: KubeObject): string {
  return engineOf(unit) === "argo" ? "Argo CD" : "Flux";
}

export function holds(unit: KubeObject, { object, package: name, part }: PlacedObject): boolean {
  const share = shareOf(unit);
  return part !== undefined && share?.package === name && share.holds(part, object);
}

/** Finds the same unit at HEAD, where it may be retired. */
export function laterSelf(unit: KubeObject, { units }: ClusterDiff): KubeObject | undefined {
  return units.after.find((each) => identityOf(each) === identityOf(unit));
}

/** Names the engines that would delete an object of BASE. `destination` is the object at HEAD, unless it is removed. */
export function prunedBy(placed: PlacedObject, cluster: ClusterDiff, destination?: PlacedObject): string[] {
  const owners = cluster.units.before.filter((unit) => holds(unit, placed));
  // If no known unit holds the object, assume that a Flux Kustomization outside the tree syncs it.
  if (owners.length === 0) return placed.unit === destination?.unit || isSparedByFlux(placed.object) ? [] : ["Flux"];
  const names = owners.filter((unit) => deletes(unit, placed, cluster, destination)).map(engineName);
  return [...new Set(names)].sort().reverse();
}

/** Whether a unit of BASE deletes one of its objects. The engines read an object's protection from its live copy. */
export function deletes(
  unit: KubeObject,
  { object }: PlacedObject,
  cluster: ClusterDiff,
  destination?: PlacedObject,
): boolean {
  const next = laterSelf(unit, cluster);
  if (next === undefined) return deletionCascades(unit) && !isSpared(object, unit, "Delete");
  if (destination && (holds(next, destination) || cluster.hasStandIn(next, object))) return false;
  // A unit that does not wait for the root may take the commit under its old settings.
  const mayPrune = prunes(next) || (prunes(unit) && !waitsForRoot(unit));
  return mayPrune && !isSpared(object, unit, "Prune");
}

function waitsForRoot(unit: KubeObject): boolean {
  return listAt(unit.spec, "dependsOn").some((entry) => textAt(entry, "name") === ROOT);
}

function isSpared(object: KubeObject, unit: KubeObject, option: "Prune" | "Delete"): boolean {
  if (engineOf(unit) === "flux") return isSparedByFlux(object);
  return hasSyncOption(object, `${option}=false`) || hasSyncOption(object, `${option}=confirm`);
}

function isSparedByFlux(object: KubeObject): boolean {
  return (
    hasFluxMark(object, "prune", "disabled") ||
    hasFluxMark(object, "reconcile", "disabled") ||
    hasFluxMark(object, "ssa", "ignore")
  );
}
