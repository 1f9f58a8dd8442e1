import { isDeepStrictEqual } from "node:util";
import { hasFluxMark } from "../../gitops/marks.ts";
import { customKinds } from "../../objects/crds.ts";
import { groupKindOf, isFields, type KubeObject, listAt, textAt, type Value, valueAt } from "../../objects/object.ts";
import { isJob } from "../../objects/pods.ts";
import { schemaOf, versionsOf } from "../changes/schema.ts";
import { FROZEN } from "../changes/schema-keywords.ts";
import type { Pair } from "../model.ts";
import { code, listed } from "../phrase.ts";
import { type Risk, risk } from "./catalogue.ts";
import { IMMUTABLE_FIELDS, isRefused } from "./immutable-fields.ts";

/** Whether the object is marked to be deleted and made again when a change is refused. */
export function isRecreated(object: KubeObject): boolean {
  return hasFluxMark(object, "force", "enabled");
}

export function immutableField({ before, after }: Pair, crds: readonly KubeObject[]): Risk[] {
  // Rendering marks every Job so: running again is what its change is for.
  if (!before || !after || (isJob(after.object) && isRecreated(after.object))) return [];
  const paths = refusedPaths(before.object, after.object, crds);
  return risk(
    "immutable-field",
    paths.length > 0 ? [`changes ${listed(paths.map(code))}`] : [],
    adviceFor(after.object),
  );
}

function adviceFor(object: KubeObject): string {
  if (isRecreated(object))
    return "The API server will refuse this, so Flux will delete the object and make it again; keep the old value if it must not be away.";
  const refusal = "The API server will refuse this, and the unit stops syncing; keep the old value, or";
  if (object.kind === "StatefulSet") return `${refusal} delete the StatefulSet with \`--cascade=orphan\` as you merge.`;
  return /^(PersistentVolume|CustomResourceDefinition)/.test(object.kind)
    ? `${refusal} move its data to a new object, since deleting this one loses it.`
    : `${refusal} rename the object, or delete it as you merge.`;
}

export function refusedPaths(before: KubeObject, after: KubeObject, crds: readonly KubeObject[] = []): string[] {
  const builtin = IMMUTABLE_FIELDS.get(groupKindOf(after));
  if (builtin) return builtin.filter((field) => isRefused(field, before, after)).map(({ path }) => path);
  const crd = crds.find((each) => customKinds([each])[0]?.groupKind === groupKindOf(after));
  const version = versionsOf(crd).get(after.apiVersion.split("/").at(-1) ?? "");
  return version ? frozenPaths(schemaOf(version), before, after, []) : [];
}

/** A CRD freezes a field with the rule `self == oldSelf`, which holds only while both sides have the field. */
function frozenPaths(
  schema: Value | undefined,
  old: Value | undefined,
  next: Value | undefined,
  path: string[],
): string[] {
  const [was, now] = [old, next].map((value) => value ?? valueAt(schema, "default"));
  if (was === undefined || now === undefined || isDeepStrictEqual(was, now)) return [];
  const rules = listAt(schema, "x-kubernetes-validations").map((each) => textAt(each, "rule")?.replace(/\s/g, ""));
  if (rules.includes(FROZEN) || rules.includes("oldSelf==self")) return [path.join(".")];
  const properties = valueAt(schema, "properties");
  return Object.entries(isFields(properties) ? properties : {}).flatMap(([name, field]) =>
    frozenPaths(field, valueAt(was, name), valueAt(now, name), [...path, name]),
  );
}
