import { isCrd } from "../../objects/crds.ts";
import { formatPath } from "../../objects/field-path.ts";
import { shapeOf } from "../../objects/merge-keys.ts";
import { isSecret, type KubeObject } from "../../objects/object.ts";
import type { Change, Field, Pair } from "../model.ts";
import { beyond, describeRights, isRole, rightsOf } from "../rights.ts";
import { DERIVED_WIRING, isChurn } from "./churn.ts";
import { diffEmbedded } from "./embedded.ts";
import { diffFields, type FieldChange } from "./fields.ts";
import { diffSchemas, withoutSchemas } from "./schema.ts";
import { isConfidential, isSopsChurn } from "./secrets.ts";

export type Description = Pick<Change, "fields" | "folded" | "schema">;

/** Every difference between the two objects, each in one of three lists. A removed object has none. */
export function describePair({ before, after }: Pair, crds: readonly KubeObject[]): Description {
  if (!after) return { fields: [], folded: [], schema: [] };
  const { apiVersion, kind, metadata } = after.object;
  const old = before?.object ?? { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace } };
  const next = after.object;
  const comparable = isCrd(next) ? withoutSchemas : (object: KubeObject) => object;
  const changes = diffFields(comparable(old), comparable(next), shapeOf(next, crds));

  const folds = (change: FieldChange): boolean =>
    isChurn(change) ||
    (isSecret(next) && isSopsChurn(change)) ||
    (after.isWiring && DERIVED_WIRING.test(formatPath(change.path)));
  const inRules = ({ path }: FieldChange): boolean => isRole(next) && path[0] === "rules";
  const present = (change: FieldChange): Field => toField(change, [old, next]);
  return {
    fields: [
      ...changes.filter((change) => !folds(change) && !inRules(change)).map(present),
      ...(changes.some(inRules) ? [rulesField(old, next)] : []),
    ],
    folded: changes.filter(folds).map(present),
    schema: isCrd(next) ? diffSchemas(old, next) : [],
  };
}

function toField(change: FieldChange, objects: readonly KubeObject[]): Field {
  const path = formatPath(change.path);
  if (isConfidential(change, objects)) return { path, change: change.change, hidden: true };
  const { before, after } = change;
  const lines = typeof before === "string" && typeof after === "string" ? diffEmbedded(before, after) : undefined;
  return { ...change, path, ...(lines && { lines }) };
}

/** Rules have no keys, and generators regroup them freely, so a role is compared by the rights that it gives. */
function rulesField(before: KubeObject, after: KubeObject): Field {
  const [old, next] = [rightsOf(before), rightsOf(after)];
  const lines = [
    ...describeRights(beyond(next, old)).map((line) => `+ ${line}`),
    ...describeRights(beyond(old, next)).map((line) => `- ${line}`),
  ];
  return {
    path: "rules",
    change: before.rules === undefined ? "added" : after.rules === undefined ? "removed" : "changed",
    before: before.rules,
    after: after.rules,
    lines: lines.length > 0 ? lines : ["  (the same rights, written differently)"],
  };
}
