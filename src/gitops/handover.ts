// An engine deletes what leaves a Kustomization or Application, and may do so before the next owner has adopted it. So
// the old owner keeps a stand-in for each object that moved, which it neither applies nor deletes. That needs no order
// between the two, and holds however many commits a cluster is behind.

import { identityOf, type KubeObject, valueAt, withAnnotations } from "../objects/object.ts";
import { ARGO_HOOK, FLUX_APPLY, isRetired, isSpared, RETIRED } from "./marks.ts";

/** The file of stand-ins in an owner's overlay. */
export const MOVED_FILE = "moved.yaml";

/** A Kustomization or an Application, as the last render left it. */
export interface Owner {
  readonly unit: KubeObject;
  /** The package that it synced, unless it was retired already. */
  readonly package: string | undefined;
  /** The outlines of what it applied. */
  readonly objects: readonly KubeObject[];
  /** Its stand-ins. */
  readonly moved: readonly KubeObject[];
}

export interface Handover {
  /** The stand-ins that each owner must have, by its name. */
  readonly moved: ReadonlyMap<string, readonly KubeObject[]>;
  /** The owners that no package needs any more. */
  readonly former: readonly Owner[];
}

/** `owned` has the objects that each owner applies from now on, and `wanted` the identities of all objects. */
export function planHandover(
  before: readonly Owner[],
  owned: ReadonlyMap<string, readonly KubeObject[]>,
  wanted: ReadonlySet<string>,
): Handover {
  const moved = new Map<string, KubeObject[]>();
  for (const { unit, objects, moved: standIns } of before) {
    const staying = new Set(owned.get(unit.metadata.name)?.map(identityOf));
    const leaving = [...standIns, ...objects.filter((object) => !isSpared(object))].filter(
      (object) => wanted.has(identityOf(object)) && !staying.has(identityOf(object)),
    );
    if (leaving.length > 0) moved.set(unit.metadata.name, leaving.map(standInFor));
  }
  return { moved, former: before.filter(({ unit }) => !owned.has(unit.metadata.name)) };
}

/** An owner that a change of the engine's namespace would delete, and its objects with it. */
export function strandedOwner(before: readonly Owner[], namespace: string): Owner | undefined {
  const deletes = ({ metadata, spec }: KubeObject): boolean => Boolean(metadata.finalizers ?? valueAt(spec, "prune"));
  return before.find(({ unit }) => !isRetired(unit) && unit.metadata.namespace !== namespace && deletes(unit));
}

function standInFor({ apiVersion, kind, metadata: { name, namespace } }: KubeObject): KubeObject {
  const annotations = { [FLUX_APPLY]: "Ignore", [ARGO_HOOK]: "Skip" };
  return { apiVersion, kind, metadata: { name, ...(namespace && { namespace }), annotations } };
}

/** The former owners that must stay. The others are deleted, and their objects with them. */
export function lingering({ moved, former }: Handover, operators: ReadonlySet<string>): Owner[] {
  return former.filter(
    (owner) => isRetired(owner.unit) || moved.has(owner.unit.metadata.name) || operators.has(owner.package ?? ""),
  );
}

export function asRetired(unit: KubeObject): KubeObject {
  return withAnnotations(unit, { [RETIRED]: "true" });
}
