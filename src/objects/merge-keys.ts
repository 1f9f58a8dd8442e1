// Finds the fields that identify the items of each list in an object, for merging and comparing lists by key.

import { lifecycleOf } from "./api-lifecycle.ts";
import type { FieldType, ListRules } from "./builtin-table.ts";
import { builtinType, typeNameOf } from "./builtin-types.ts";
import type { ItemKey } from "./field-path.ts";
import { groupOf, isFields, type KubeObject, listAt, textAt, type Value, valueAt } from "./object.ts";

/** How the items of a list are told apart. */
export interface ListKeys {
  /** The fields that identify an item. A set of scalars has none. */
  readonly fields: readonly string[];
  /** The value that a key field has when an item leaves it out. */
  readonly defaults: ReadonlyMap<string, string>;
  /** Whether a strategic merge patch merges the list instead of replacing it. */
  readonly merges: boolean;
}

/** A cursor into an object's schema, which knows how the lists at and below its position are keyed. */
export interface Shape {
  /** The type at this position. It is known only inside built-in types. */
  readonly type?: FieldType;
  field(name: string): Shape;
  item(): Shape;
  /** Returns the keys of the list at this position. Without a schema, they are guessed from the items. */
  keys(items: readonly Value[]): ListKeys | undefined;
}

/** Returns the shape of a whole object. A custom resource's shape comes from its CRD, if that is among `others`. */
export function shapeOf(object: Value | undefined, others: readonly KubeObject[] = []): Shape {
  const apiVersion = textAt(object, "apiVersion") ?? "";
  const kind = textAt(object, "kind") ?? "";
  const type = typeNameOf(apiVersion, kind) ?? typeNameOf(lifecycleOf(apiVersion, kind)?.replacement ?? "", kind);
  if (type !== undefined) return builtinShape(type);
  const shape = customShape(schemaOf(apiVersion, kind, others));
  return { ...shape, field: (name) => (name === "metadata" ? builtinShape("meta.v1.ObjectMeta") : shape.field(name)) };
}

/** The scalar in one key field of an item, as text. */
export function keyText(item: Value, field: string): string | undefined {
  const value = valueAt(item, field);
  return value === undefined || typeof value === "object" ? undefined : String(value);
}

/** Returns the keys that name an item in a path, without those at their default. An unkeyed list uses `name`. */
export function itemKeyOf(item: Value, list: Shape): ItemKey | undefined {
  const keys = list.keys([item]);
  const pairs = (keys?.fields ?? ["name"]).flatMap((field) => {
    const text = keyText(item, field);
    return text === undefined || text === keys?.defaults.get(field) ? [] : [[field, text]];
  });
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

function builtinShape(type: FieldType, rules?: ListRules): Shape {
  return {
    type,
    field(name) {
      if (type.startsWith("{}")) return builtinShape(type.slice(2));
      const owner = builtinType(type);
      const fieldType = owner && Object.hasOwn(owner.fields, name) ? owner.fields[name] : undefined;
      if (fieldType === undefined || fieldType === "any") return customShape(undefined, name);
      return builtinShape(fieldType, owner?.lists?.[name]);
    },
    item: () => (type.startsWith("[]") ? builtinShape(type.slice(2)) : customShape(undefined)),
    keys: () =>
      rules && {
        fields: rules.keys ?? (rules.mergeKey === undefined ? [] : [rules.mergeKey]),
        defaults: new Map(Object.entries(rules.keyDefaults ?? {})),
        merges: rules.merges ?? false,
      },
  };
}

/** `schema` is an OpenAPI schema from a CRD, and `fieldName` the key that leads to it. */
function customShape(schema: Value | undefined, fieldName = ""): Shape {
  return {
    field: (name) => customShape(valueAt(schema, "properties", name) ?? valueAt(schema, "additionalProperties"), name),
    item: () => customShape(valueAt(schema, "items")),
    keys: (items) => declaredKeys(schema) ?? wellKnownKeys(fieldName, items),
  };
}

function schemaOf(apiVersion: string, kind: string, objects: readonly KubeObject[]): Value | undefined {
  const group = groupOf(apiVersion);
  const crd = objects.find(
    (object) =>
      object.kind === "CustomResourceDefinition" &&
      textAt(object, "spec", "group") === group &&
      textAt(object, "spec", "names", "kind") === kind,
  );
  const version = listAt(crd, "spec", "versions").find((entry) => `${group}/${textAt(entry, "name")}` === apiVersion);
  return valueAt(version, "schema", "openAPIV3Schema");
}

function declaredKeys(schema: Value | undefined): ListKeys | undefined {
  const fields = listAt(schema, "x-kubernetes-list-map-keys").filter((field) => typeof field === "string");
  if (fields.length === 0) return undefined;
  const defaults = fields.flatMap((field) => {
    const text = keyText(valueAt(schema, "items", "properties", field) ?? null, "default");
    return text === undefined ? [] : [[field, text] as const];
  });
  return { fields, defaults: new Map(defaults), merges: true };
}

/** Custom resources often embed parts of a pod spec without declaring their keys. */
const WELL_KNOWN_KEYS = new Map([
  ["containers", ["name"]],
  ["initContainers", ["name"]],
  ["env", ["name"]],
  ["ports", ["containerPort", "port"]],
  ["volumes", ["name"]],
  ["volumeMounts", ["mountPath"]],
]);

function wellKnownKeys(fieldName: string, items: readonly Value[]): ListKeys | undefined {
  const key = WELL_KNOWN_KEYS.get(fieldName)?.find((field) =>
    items.every((item) => isFields(item) && keyText(item, field) !== undefined),
  );
  if (key === undefined) return undefined;
  return fieldName === "ports"
    ? { fields: [key, "protocol"], defaults: new Map([["protocol", "TCP"]]), merges: true }
    : { fields: [key], defaults: new Map(), merges: true };
}
