// Every change that syncing from git makes necessary. docs/rendering.md lists them for users; keep the two alike.

import { isCrd } from "../objects/crds.ts";
import { annotationOf, groupKindOf, isFields, type KubeObject, withAnnotations } from "../objects/object.ts";
import { isJob } from "../objects/pods.ts";
import { withoutHookAnnotations } from "./hooks.ts";

export const FLUX = "kustomize.toolkit.fluxcd.io";
const SUBSTITUTE = `${FLUX}/substitute`;
export const ARGO_OPTIONS = "argocd.argoproj.io/sync-options";
/** Client-side apply keeps a copy of the object in an annotation, and annotations end at 256 KiB. */
const SERVER_SIDE_BYTES = 200_000;

/** kustomize would turn a null into the text "null" and drop an empty map; the API server reads a null as "". */
export function withPlainAnnotations(object: KubeObject): KubeObject {
  const { annotations } = object.metadata;
  if (annotations !== null && !isFields(annotations)) return object;
  const scalars = Object.entries(annotations ?? {}).filter(([, value]) => value === null || typeof value !== "object");
  return withAnnotations(object, Object.fromEntries(scalars.map(([key, value]) => [key, String(value ?? "")])));
}

/** Flux substitutes after it decrypts, and only the render that encrypted a Secret has seen its text. */
export function withSubstitutionOf(secret: KubeObject, committed: KubeObject): KubeObject {
  return withAnnotations(secret, {
    [SUBSTITUTE]: annotationOf(secret, SUBSTITUTE) ?? annotationOf(committed, SUBSTITUTE),
  });
}

export function applySyncRules(given: KubeObject, { idleClaim }: { idleClaim: boolean }): KubeObject {
  const annotations: Record<string, string> = {};
  const options: string[] = [];
  const json = roughJson(given);
  let object = withoutHookAnnotations(given);

  if (isProtected(object)) {
    annotations[`${FLUX}/prune`] = "disabled";
    options.push("Prune=false", "Delete=false");
  }
  if (isJob(object)) {
    // A Job's template cannot be patched. With a time to live, it would vanish and be run again for ever.
    annotations[`${FLUX}/force`] = "enabled";
    options.push("Force=true", "Replace=true");
    const { ttlSecondsAfterFinished: _, ...spec } = isFields(object.spec) ? object.spec : {};
    object = { ...object, spec };
  } else if (Buffer.byteLength(json) > SERVER_SIDE_BYTES) options.push("ServerSideApply=true");
  if (json.includes("${")) annotations[SUBSTITUTE] = annotationOf(object, SUBSTITUTE) ?? "disabled";
  if (idleClaim) annotations["argocd.argoproj.io/ignore-healthcheck"] = "true";
  if (options.length > 0) annotations[ARGO_OPTIONS] = mergeOptions(annotationOf(object, ARGO_OPTIONS), options);
  return withAnnotations(object, annotations);
}

/** 64-bit integers are rounded. They are rare, and a replacer makes all of the rest three times slower. */
function roughJson(object: KubeObject): string {
  try {
    return JSON.stringify(object);
  } catch {
    return JSON.stringify(object, (_, value) => (typeof value === "bigint" ? Number(value) : value));
  }
}

function isProtected(object: KubeObject): boolean {
  const keep = annotationOf(object, "helm.sh/resource-policy")?.trim().toLowerCase() === "keep";
  return (
    keep || isCrd(object) || ["Namespace", "PersistentVolumeClaim", "PersistentVolume"].includes(groupKindOf(object))
  );
}

/** An option that is already set, such as `Prune=confirm`, wins. */
function mergeOptions(existing: string | undefined, added: readonly string[]): string {
  const options = (existing ?? "")
    .split(",")
    .map((option) => option.trim())
    .filter(Boolean);
  const nameOf = (option: string): string | undefined => option.split("=")[0];
  return [...options, ...added.filter((option) => !options.map(nameOf).includes(nameOf(option)))].join(",");
}
