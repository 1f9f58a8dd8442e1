// An engine deletes an object that leaves a Kustomization or Application, possibly before the next owner has adopted
// it. So the old owner keeps a stand-in for each moved object: an entry that the engine neither applies nor deletes.
// This works whichever owner syncs first, and however many commits a cluster is behind.

import { identityOf, type KubeObject, withAnnotations } from "../objects/object.ts";
import { ARGO_HOOK, FLUX_APPLY, isRetired, isSpared, RETIRED } from "./marks.ts";
import { deletionCascades, prunes, syncedPath } from "./owners.ts";

/** The file of stand-ins in an owner's overlay. */
export const MOVED_FILE = "moved.yaml";

/** A Kustomization or an Application of the previous render. */
export interface Owner {
  readonly unit: KubeObject;
  /** The package that the owner synced. A retired owner has none. */
  readonly package: string | undefined;
  /** The outlines of the objects that the owner applied. */
  readonly objects: readonly KubeObject[];
  /** The stand-ins that the owner already has. */
  readonly moved: readonly KubeObject[];
}

interface Handover {
  /** The stand-ins that each owner must have, keyed by the owner's name. */
  readonly moved: ReadonlyMap<string, readonly KubeObject[]>;
  /** The owners that no package needs, but that must stay. Any other such owner is deleted with its objects. */
  readonly retired: readonly Owner[];
}

/**
 * Works out the stand-ins for this render. `owned` maps each owner's name to the objects that it applies from now on,
 * and `wanted` holds the identity of every object in the cluster's new render. `operators` names the packages that are
 * being removed together with resources of their own kinds.
 */
export function planHandover(
  before: readonly Owner[],
  owned: ReadonlyMap<string, readonly KubeObject[]>,
  wanted: ReadonlySet<string>,
  operators: ReadonlySet<string>,
): Handover {
  const moved = new Map<string, KubeObject[]>();
  for (const { unit, objects, moved: standIns } of before) {
    const staying = new Set(owned.get(unit.metadata.name)?.map(identityOf));
    const leaving = [...standIns, ...objects.filter((object) => !isSpared(object))].filter(
      (object) => wanted.has(identityOf(object)) && !staying.has(identityOf(object)),
    );
    if (leaving.length > 0) moved.set(unit.metadata.name, leaving.map(standInFor));
  }
  const mustStay = (owner: Owner): boolean =>
    isRetired(owner.unit) || moved.has(owner.unit.metadata.name) || operators.has(owner.package ?? "");
  // The owner of a `crds` folder never prunes, so deleting it is always safe.
  const former = before.filter(({ unit }) => !owned.has(unit.metadata.name) && !syncedPath(unit).endsWith("/crds"));
  return { moved, retired: former.filter(mustStay) };
}

/** Finds an owner that would be deleted, along with its objects, if the engine moved to `namespace`. */
export function strandedOwner(before: readonly Owner[], namespace: string): Owner | undefined {
  // A suspended Kustomization that prunes counts too, to be on the safe side.
  const deletes = (unit: KubeObject): boolean => deletionCascades(unit) || prunes(unit);
  return before.find(({ unit }) => !isRetired(unit) && unit.metadata.namespace !== namespace && deletes(unit));
}

function standInFor({ apiVersion, kind, metadata: { name, namespace } }: KubeObject): KubeObject {
  const annotations = { [FLUX_APPLY]: "Ignore", [ARGO_HOOK]: "Skip" };
  return { apiVersion, kind, metadata: { name, ...(namespace && { namespace }), annotations } };
}

export function asRetired(unit: KubeObject): KubeObject {
  return withAnnotations(unit, { [RETIRED]: "true" });
}
