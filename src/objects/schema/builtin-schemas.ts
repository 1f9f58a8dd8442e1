// Presents the table of built-in types as structural schemas, so that one validator serves them and CRDs.

import type { FieldType, ListRules } from "../builtin-table.ts";
import { builtinType } from "../builtin-types.ts";
import type { Fields } from "../object.ts";

/** The OpenAPI document marks these fields as required, but the server defaults them or accepts their zero value. */
const NOT_REALLY_REQUIRED = new Set([
  "apiextensions.v1.CustomResourceDefinitionVersion.served",
  "apiextensions.v1.CustomResourceDefinitionVersion.storage",
  "apiregistration.v1.APIServiceSpec.groupPriorityMinimum",
  "apps.v1.ControllerRevision.revision",
  "batch.v1.PodFailurePolicy.rules",
  "core.v1.HTTPHeader.value",
  "core.v1.ISCSIPersistentVolumeSource.lun",
  "core.v1.ISCSIVolumeSource.lun",
  "core.v1.LimitRangeSpec.limits",
  "core.v1.PreferredSchedulingTerm.preference",
  "core.v1.SleepAction.seconds",
  "core.v1.Sysctl.value",
  "discovery.v1.EndpointSlice.endpoints",
  "rbac.v1.RoleRef.apiGroup",
  "resource.v1.DeviceClass.spec",
  "scheduling.v1.PriorityClass.value",
  "storage.v1.CSIDriver.spec",
]);

const schemas = new Map<string, Fields>();

/** Returns a type's schema, which may be cyclic. Optional fields are nullable, as Go reads null as the zero value. */
export function builtinSchema(type: FieldType, list?: ListRules): Fields {
  if (type.startsWith("[]")) return listSchema(builtinSchema(type.slice(2)), list);
  if (type.startsWith("{}"))
    return { type: "object", nullable: true, additionalProperties: builtinSchema(type.slice(2)) };
  if (type === "any") return { nullable: true, "x-kubernetes-preserve-unknown-fields": true };

  const struct = builtinType(type);
  if (struct === undefined) return { type, nullable: true };
  const known = schemas.get(type);
  if (known) return known;
  const properties: Fields = {};
  const required = (struct.required ?? []).filter((name) => !NOT_REALLY_REQUIRED.has(`${type}.${name}`));
  const schema = { type: "object", nullable: true, properties, required: required.length > 0 ? required : undefined };
  schemas.set(type, schema);
  for (const [name, field] of Object.entries(struct.fields))
    properties[name] = { ...builtinSchema(field, struct.lists?.[name]), nullable: !required.includes(name) };
  return schema;
}

function listSchema(items: Fields, rules: ListRules = {}): Fields {
  return {
    type: "array",
    nullable: true,
    items,
    "x-kubernetes-list-type": rules.type,
    "x-kubernetes-list-map-keys": rules.keys && [...rules.keys],
    keyDefaults: rules.keyDefaults,
  };
}
