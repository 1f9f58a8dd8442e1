// Holds a value to a structural schema, as server-side apply does. A schema is upstream's data, and may be malformed.

import { type FieldPath, type Fields, isFields, listAt, textAt, type Value, valueAt } from "../../objects/object.ts";
import { didYouMean } from "../../project/text.ts";
import { builtinSchema } from "./builtin-schemas.ts";
import { brokenLimit } from "./limits.ts";

export interface Violation {
  readonly path: FieldPath;
  /** Follows the field's name, and never quotes its value. */
  readonly problem: string;
  readonly hint?: string | undefined;
  /** The server meets `unknown` and `shape` as it parses, and `content` later. It accepts and forgets `dropped`. */
  readonly kind: "unknown" | "shape" | "content" | "dropped";
}

const QUANTITY = /^(?=.)[+-]?\d*(\.\d*)?([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$/;

const isText = (value: Value): value is string => typeof value === "string";
const isNumber = (value: Value): boolean => typeof value === "number" || typeof value === "bigint";
const isInteger = (value: Value): boolean => typeof value === "bigint" || Number.isInteger(value);

const TYPES = new Map<string | undefined, { name: string; accepts: (value: Value) => boolean }>([
  ["string", { name: "text", accepts: isText }],
  ["boolean", { name: "true or false", accepts: (value) => typeof value === "boolean" }],
  ["integer", { name: "a whole number", accepts: isInteger }],
  ["number", { name: "a number", accepts: isNumber }],
  ["array", { name: "a list", accepts: Array.isArray }],
  ["object", { name: "a map", accepts: isFields }],
  ["int-or-string", { name: "a whole number or text", accepts: (value) => isInteger(value) || isText(value) }],
  [
    "quantity",
    {
      name: "a quantity, such as 500m or 1Gi",
      accepts: (value) => isNumber(value) || (isText(value) && QUANTITY.test(value.trim())),
    },
  ],
]);

const RESOURCE_FIELDS = {
  apiVersion: builtinSchema("string"),
  kind: builtinSchema("string"),
  metadata: builtinSchema("meta.v1.ObjectMeta"),
};

/** Validates a whole object, which has `apiVersion`, `kind` and `metadata` whatever its schema says. */
export function validateObject(object: Fields, schema: Fields): Violation[] {
  return validate(object, { ...schema, "x-kubernetes-embedded-resource": true }, []);
}

function validate(value: Value, schema: Value | undefined, path: FieldPath): Violation[] {
  if (!isFields(schema)) return [];
  if (value === null && (schema.nullable === true || schema.default !== undefined)) return [];
  const type = TYPES.get(schema["x-kubernetes-int-or-string"] === true ? "int-or-string" : textAt(schema, "type"));
  if (type && !type.accepts(value)) {
    const hint = schema.type === "string" && typeof value !== "object" ? "Quote it." : undefined;
    const found = schema.type === "quantity" && isText(value) ? "" : `, not ${typeNameOf(value)}`;
    return [{ path, problem: `must be ${type.name}${found}`, hint, kind: value === null ? "content" : "shape" }];
  }
  const limit = brokenLimit(value, schema);
  return [
    ...(limit ? [{ path, problem: limit, kind: "content" } as const] : []),
    ...(Array.isArray(value) ? validateList(value, schema, path) : []),
    ...(isFields(value) ? validateMap(value, schema, path) : []),
  ];
}

function typeNameOf(value: Value): string {
  return [...TYPES.values()].find(({ accepts }) => accepts(value))?.name ?? "null";
}

function validateMap(map: Fields, schema: Fields, path: FieldPath): Violation[] {
  const isResource = schema["x-kubernetes-embedded-resource"] === true;
  const declared = isFields(schema.properties) ? schema.properties : {};
  const properties = isResource ? { ...declared, ...RESOURCE_FIELDS } : declared;
  const names = Object.keys(properties);
  const preserves = schema["x-kubernetes-preserve-unknown-fields"] === true;

  const present = Object.entries(map).flatMap(([key, value = null]): Violation[] => {
    const at = [...path, key];
    const field = valueAt(properties, key) ?? (schema.additionalProperties || undefined);
    if (field !== undefined) return validate(value, field, at);
    if (preserves || schema.type === undefined) return [];
    if (names.length === 0)
      return [{ path: at, problem: "is dropped, as the CRD declares no fields there", kind: "dropped" }];
    return [{ path: at, problem: "is not a known field", hint: didYouMean(key, names), kind: "unknown" }];
  });

  const required = new Set([...listAt(schema, "required").map(String), ...(isResource ? ["apiVersion", "kind"] : [])]);
  const missing = [...required].filter(
    (name) => valueAt(map, name) === undefined && valueAt(properties, name, "default") === undefined,
  );
  return [
    ...(preserves ? present.map(tolerated) : present),
    ...missing.map((name): Violation => ({ path: [...path, name], problem: "is required", kind: "content" })),
  ];
}

/** Below a map that preserves unknown fields, a stricter one prunes them, and server-side apply does not object. */
function tolerated(violation: Violation): Violation {
  if (violation.kind !== "unknown") return violation;
  return { ...violation, problem: `${violation.problem}, and is dropped`, kind: "dropped" };
}

function validateList(list: readonly Value[], schema: Fields, path: FieldPath): Violation[] {
  const seen = new Map<string, number>();
  return list.flatMap((item, index): Violation[] => {
    const violations = validate(item, schema.items, [...path, index]);
    const key = violations.length === 0 ? keyOf(item, schema) : undefined;
    if (key === undefined) return violations;
    const first = seen.get(key) ?? index;
    seen.set(key, first);
    if (first === index) return [];
    const what = listAt(schema, "x-kubernetes-list-map-keys").join(" and ") || "value";
    const problem = `has the same ${what} as item ${first}, which server-side apply refuses`;
    return [{ path: [...path, index], problem, kind: "shape" }];
  });
}

/** What must differ between the items of a list; `undefined` where they may repeat. */
function keyOf(item: Value, list: Fields): string | undefined {
  const type = list["x-kubernetes-list-type"];
  if (type === "set" && typeof item !== "object") return `${typeof item} ${item}`;
  if (type !== "map") return undefined;
  const keys = listAt(list, "x-kubernetes-list-map-keys").map(String);
  const defaultOf = (key: string): Value | undefined =>
    valueAt(list, "items", "properties", key, "default") ?? valueAt(list, "keyDefaults", key);
  return keys.map((key) => valueAt(item, key) ?? defaultOf(key)).join("\0");
}
