// Validates a value against a structural schema, as server-side apply does. The schema comes from upstream, and may be
// malformed.

import { remember } from "../../base/parallel.ts";
import { didYouMean } from "../../base/text.ts";
import { type FieldPath, type Fields, isFields, listAt, type Value, valueAt } from "../object.ts";
import { builtinSchema } from "./builtin-schemas.ts";
import { brokenLimit } from "./limits.ts";

export interface Violation {
  readonly path: FieldPath;
  /** The words that follow the field's name in a message. They never quote the field's value. */
  readonly problem: string;
  readonly hint?: string | undefined;
  /**
   * The API server refuses `unknown` and `shape` while it parses, and `content` in a later validation. It accepts a
   * `dropped` field, but does not store it.
   */
  readonly kind: "unknown" | "shape" | "content" | "dropped";
}

type KeyOrIndex = FieldPath[number];

const QUANTITY = /^(?=.)[+-]?\d*(\.\d*)?([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$/;

const isText = (value: Value): value is string => typeof value === "string";
const isNumber = (value: Value): boolean => typeof value === "number" || typeof value === "bigint";
const isInteger = (value: Value): boolean => typeof value === "bigint" || Number.isInteger(value);

const TYPES = new Map<Value | undefined, { name: string; accepts: (value: Value) => boolean }>([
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

const TYPE_FIELDS = ["apiVersion", "kind"];
const RESOURCE_FIELDS = {
  apiVersion: builtinSchema("string"),
  kind: builtinSchema("string"),
  metadata: builtinSchema("meta.v1.ObjectMeta"),
};

/** Validates a whole object, which has `apiVersion`, `kind` and `metadata` whatever its schema says. */
export function validateObject(object: Fields, schema: Fields): Violation[] {
  const found: Violation[] = [];
  validate(object, { ...schema, "x-kubernetes-embedded-resource": true }, [], found);
  return found;
}

/** A platform's CRDs hold half a million values, so all calls share one `found` and one `path`, which each restores. */
function validate(value: Value, schema: Value | undefined, path: KeyOrIndex[], found: Violation[]): void {
  if (!isFields(schema)) return;
  if (value === null && (schema.nullable === true || schema.default !== undefined)) return;
  const type = TYPES.get(schema["x-kubernetes-int-or-string"] === true ? "int-or-string" : schema.type);
  if (type && !type.accepts(value)) {
    const hint = schema.type === "string" && typeof value !== "object" ? "Quote it." : undefined;
    const actual = schema.type === "quantity" && isText(value) ? "" : `, not ${typeNameOf(value)}`;
    const kind = value === null ? "content" : "shape";
    found.push({ path: [...path], problem: `must be ${type.name}${actual}`, hint, kind });
    return;
  }
  const limit = brokenLimit(value, schema);
  if (limit) found.push({ path: [...path], problem: limit, kind: "content" });
  if (Array.isArray(value)) validateList(value, schema, path, found);
  else if (isFields(value)) validateMap(value, schema, path, found);
}

function typeNameOf(value: Value): string {
  return [...TYPES.values()].find(({ accepts }) => accepts(value))?.name ?? "null";
}

function validateMap(map: Fields, schema: Fields, path: KeyOrIndex[], found: Violation[]): void {
  const isResource = schema["x-kubernetes-embedded-resource"] === true;
  const declared = isFields(schema.properties) ? schema.properties : {};
  const properties: Fields = isResource ? { ...declared, ...RESOURCE_FIELDS } : declared;
  const preserves = schema["x-kubernetes-preserve-unknown-fields"] === true;

  const earlier = found.length;
  for (const key of Object.keys(map)) {
    const field = (Object.hasOwn(properties, key) && properties[key]) || schema.additionalProperties;
    path.push(key);
    if (field) validate(map[key] ?? null, field, path, found);
    else if (!preserves && schema.type !== undefined) found.push(undeclared([...path], Object.keys(properties)));
    path.pop();
  }
  if (preserves) for (const violation of found.splice(earlier)) found.push(tolerated(violation));

  if (schema.required === undefined && !isResource) return;
  for (const name of new Set([...listAt(schema, "required").map(String), ...(isResource ? TYPE_FIELDS : [])])) {
    if (valueAt(map, name) === undefined && valueAt(properties, name, "default") === undefined)
      found.push({ path: [...path, name], problem: "is required", kind: "content" });
  }
}

function undeclared(path: FieldPath, names: readonly string[]): Violation {
  if (names.length === 0) return { path, problem: "is dropped, as the CRD declares no fields there", kind: "dropped" };
  return { path, problem: "is not a known field", hint: didYouMean(String(path.at(-1)), names), kind: "unknown" };
}

/** Below a map that preserves unknown fields, a stricter map prunes them, and server-side apply does not object. */
function tolerated(violation: Violation): Violation {
  if (violation.kind !== "unknown") return violation;
  return { ...violation, problem: `${violation.problem}, and is dropped`, kind: "dropped" };
}

function validateList(list: readonly Value[], schema: Fields, path: KeyOrIndex[], found: Violation[]): void {
  const seen = new Map<string, number>();
  for (const [index, item] of list.entries()) {
    const earlier = found.length;
    path.push(index);
    validate(item, schema.items, path, found);
    path.pop();
    const key = found.length === earlier ? keyOf(item, schema) : undefined;
    const first = key === undefined ? index : remember(seen, key, () => index);
    if (first === index) continue;
    const what = listAt(schema, "x-kubernetes-list-map-keys").join(" and ") || "value";
    const problem = `has the same ${what} as item ${first}, which server-side apply refuses`;
    found.push({ path: [...path, index], problem, kind: "shape" });
  }
}

/** Returns the key that must be unique among a list's items, or `undefined` if the items may repeat. */
function keyOf(item: Value, list: Fields): string | undefined {
  const type = list["x-kubernetes-list-type"];
  if (type === "set" && typeof item !== "object") return `${typeof item} ${item}`;
  if (type !== "map") return undefined;
  const keys = listAt(list, "x-kubernetes-list-map-keys").map(String);
  const defaultOf = (key: string): Value | undefined =>
    valueAt(list, "items", "properties", key, "default") ?? valueAt(list, "keyDefaults", key);
  return keys.map((key) => valueAt(item, key) ?? defaultOf(key)).join("\0");
}
