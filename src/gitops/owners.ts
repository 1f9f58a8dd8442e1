// Reads an owner, which is a Flux Kustomization or an Argo CD Application: what it applies, and what it deletes.

import { groupKindOf, isEncrypted, type KubeObject, textAt, valueAt } from "../objects/object.ts";
import { ARGO_FINALIZER, FLUX, isRetired } from "./marks.ts";

export type Engine = "flux" | "argo";

const ENGINES = new Map<string, Engine>([
  [`Kustomization.${FLUX}`, "flux"],
  ["Application.argoproj.io", "argo"],
]);

/** The objects of one package that an owner applies. */
export interface Share {
  readonly package: string;
  /** Whether the owner applies this object, which lies in the package's folder `part`. */
  holds(part: string, object: KubeObject): boolean;
}

export function engineOf(unit: KubeObject): Engine | undefined {
  return ENGINES.get(groupKindOf(unit));
}

/** Returns the folder of the repository that an owner syncs. */
export function syncedPath({ spec }: KubeObject): string {
  return textAt(spec, "path") ?? textAt(spec, "source", "path") ?? "";
}

/** Reads an owner's share from its path. A retired owner has none, and neither has an object that syncs no package. */
export function shareOf(unit: KubeObject): Share | undefined {
  if (engineOf(unit) === undefined || isRetired(unit)) return undefined;
  const path = syncedPath(unit);
  const [, name, folder] = /rendered\/[^/]+\/packages\/([^/]+)(?:\/([^/]+))?\/?$/.exec(path) ?? [];
  if (name) return { package: name, holds: (part) => folder === undefined || part === folder };
  const [, overlaid] = /rendered\/[^/]+\/overlays\/argo\.([^/.]+)[^/]*$/.exec(path) ?? [];
  const decrypts = textAt(unit.spec, "source", "plugin", "name") !== undefined;
  if (overlaid === undefined) return undefined;
  return { package: overlaid, holds: (part, object) => part !== "crds" && isEncrypted(object) === decrypts };
}

/** Whether an owner is set to delete the objects that leave it. */
export function prunes(unit: KubeObject): boolean {
  const path = engineOf(unit) === "argo" ? ["syncPolicy", "automated", "prune"] : ["prune"];
  return valueAt(unit.spec, ...path) === true;
}

/** Whether deleting an owner also deletes the objects that it holds. */
export function deletionCascades(unit: KubeObject): boolean {
  if (engineOf(unit) === "argo") return JSON.stringify(unit.metadata.finalizers ?? []).includes(ARGO_FINALIZER);
  if (valueAt(unit.spec, "suspend") === true) return false;
  const policy = textAt(unit.spec, "deletionPolicy") ?? "MirrorPrune";
  return policy === "MirrorPrune" ? prunes(unit) : policy !== "Orphan";
}
