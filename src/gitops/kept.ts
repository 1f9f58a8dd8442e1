// Which objects outlive their place in git, because deleting them would lose data.

import { builtinScope } from "../objects/builtin.ts";
import { isCrd } from "../objects/crds.ts";
import { annotationOf, groupKindOf, isFields, type KubeObject, type Value } from "../objects/object.ts";

/** `"true"` or `"false"` overrides what kubegraft would decide. */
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
    // A kept claim is of no use without the password of the data on it.
    holdsPassword ||
    annotationOf(object, "helm.sh/resource-policy")?.trim().toLowerCase() === "keep" ||
    isCrd(object) ||
    KEPT_KINDS.includes(groupKindOf(object)) ||
    holdsData(object)
  );
}

/** No API says which custom resources hold data, so this goes by names, and errs towards keeping. */
export function holdsData(object: KubeObject): boolean {
  if (builtinScope(groupKindOf(object)) !== undefined) return false;
  return DATA_KIND.test(object.kind) || asksForStorage(object.spec);
}

function asksForStorage(value: Value | undefined): boolean {
  if (Array.isArray(value)) return value.some(asksForStorage);
  return isFields(value) && Object.entries(value).some(([key, each]) => DATA_FIELD.test(key) || asksForStorage(each));
}
