// Which of a package's objects a Kustomization or Application applies. Its path tells.

import { groupKindOf, isEncrypted, type KubeObject, textAt } from "../objects/object.ts";
import { FLUX, isRetired } from "./marks.ts";

export type Engine = "flux" | "argo";

const ENGINES = new Map<string, Engine>([
  [`Kustomization.${FLUX}`, "flux"],
  ["Application.argoproj.io", "argo"],
]);

export interface Share {
  readonly package: string;
  /** `part` is the folder of the object's unit. */
  holds(part: string, object: KubeObject): boolean;
}

export function engineOf(unit: KubeObject): Engine | undefined {
  return ENGINES.get(groupKindOf(unit));
}

/** `undefined` for a retired unit, and for any object that syncs no package. */
export function shareOf(unit: KubeObject): Share | undefined {
  if (engineOf(unit) === undefined || isRetired(unit)) return undefined;
  const path = textAt(unit.spec, "path") ?? textAt(unit.spec, "source", "path") ?? "";
  const [, name, folder] = /rendered\/[^/]+\/packages\/([^/]+)(?:\/([^/]+))?\/?$/.exec(path) ?? [];
  if (name) return { package: name, holds: (part) => folder === undefined || part === folder };
  const [, overlaid] = /rendered\/[^/]+\/overlays\/argo\.([^/.]+)[^/]*$/.exec(path) ?? [];
  const decrypts = textAt(unit.spec, "source", "plugin", "name") !== undefined;
  if (overlaid === undefined) return undefined;
  return { package: overlaid, holds: (part, object) => part !== "crds" && isEncrypted(object) === decrypts };
}
