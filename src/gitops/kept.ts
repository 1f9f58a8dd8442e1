// Decides which objects stay in the cluster when they leave git, because deleting them would lose data.

import { builtinScope } from "../objects/builtin.ts";
import { isCrd } from "../objects/crds.ts";
import { annotationOf, groupKindOf, isFields, type KubeObject, type Value } from "../objects/object.ts";

/** With this annotation, `"true"` or `"false"`, the user overrides the decision. */
const KEEP = "kubegraft.dev/keep";

const KEPT_KINDS = ["Namespace", "PersistentVolumeClaim", "PersistentVolume"];
const DATA_KIND =
  /(Cluster|Database|Instance|Bucket|Volume|Pool|Filesystem|FileSystem|ObjectStore|Backup|Snapshot|Topic|Queue|Table|Tenant)$/;
const DATA_FIELD =
  /^(storage(Class(Name)?|Size|Spec)?|persistence|persistent(Storage|Volume(Claim)?)|(data)?volume(Claim)?(Templates?|Spec|Size)?|pvc(Spec|Template)?|forProvider)$/i;

export function isKept(object: KubeObject, { holdsPassword }: { holdsPassword: boolean }): boolean {
  const chosen = annotationOf(object, KEEP);
  if (chosen !== undefined) return chosen !== "false";
  return (
    // The data on a kept claim is useless without its password.
    holdsPassword ||
    annotationOf(object, "helm.sh/resource-policy")?.trim().toLowerCase() === "keep" ||
    isCrd(object) ||
    KEPT_KINDS.includes(groupKindOf(object)) ||
    holdsData(object)
  );
}

/** Guesses from kind and field names whether a custom resource holds data. No API declares that, so doubt means yes. */
export function holdsData(object: KubeObject): boolean {
  if (builtinScope(groupKindOf(object)) !== undefined) return false;
  return DATA_KIND.test(object.kind) || asksForStorage(object.spec);
}

function asksForStorage(value: Value | undefined): boolean {
  if (Array.isArray(value)) return value.some(asksForStorage);
  return isFields(value) && Object.entries(value).some(([key, each]) => DATA_FIELD.test(key) || asksForStorage(each));
}
