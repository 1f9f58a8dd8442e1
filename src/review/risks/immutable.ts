import { isDeepStrictEqual } from "node:util";
import { RUNS_AT, runsOnce } from "../../gitops/job-runs.ts";
import { hasFluxMark } from "../../gitops/marks.ts";
import { customKinds } from "../../objects/crds.ts";
import {
  annotationOf,
  groupKindOf,
  isFields,
  type KubeObject,
  listAt,
  textAt,
  type Value,
  valueAt,
} from "../../objects/object.ts";
import { isJob } from "../../objects/pods.ts";
import { schemaOf, versionsOf } from "../changes/schema.ts";
import { FROZEN } from "../changes/schema-keywords.ts";
import type { ObjectPair } from "../model.ts";
import { code, listed } from "../phrase.ts";
import { type Risk, risk } from "./catalogue.ts";
import { IMMUTABLE_FIELDS, isRefused, SWITCH_TO_RECREATE } from "./immutable-fields.ts";

const RECREATE_PATCH = `kubectl -n NAMESPACE patch deployment NAME -p '{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}'`;
const RECREATE_ADVICE = `Argo CD applies this, but the API server refuses it from Flux over the defaulted ${code("rollingUpdate")}, and the unit stops syncing; under Flux, merge and then run ${code(RECREATE_PATCH)}.`;

/** Whether the object is a Job that the engines create once, and never apply again. */
export function isLeftAlone(object: KubeObject): boolean {
  return runsOnce(object) && annotationOf(object, RUNS_AT) !== undefined;
}

/** Whether the object is marked to be deleted and made again when a change is refused. */
export function isRecreated(object: KubeObject): boolean {
  return hasFluxMark(object, "force", "enabled");
}

export function immutableField({ before, after }: ObjectPair, crds: readonly KubeObject[]): Risk[] {
  if (!before || !after || isLeftAlone(after.object)) return [];
  // The render marks every other Job to be recreated, and running it again is the purpose of the change.
  if (isJob(after.object) && isRecreated(after.object)) return [];
  const paths = refusedPaths(before.object, after.object, crds);
  // If another field is refused too, the object must be recreated anyway, and then has no `rollingUpdate`.
  if (paths.join() === SWITCH_TO_RECREATE.path && !isRecreated(after.object))
    return risk("immutable-field", [`switches to the strategy ${code("Recreate")}`], RECREATE_ADVICE);
  const facts = paths.length > 0 ? [`changes ${listed(paths.map(code))}`] : [];
  return risk("immutable-field", facts, adviceFor(after.object));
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

/** Finds the changed fields that a CRD freezes with `self == oldSelf`. That rule applies only if both values exist. */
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
