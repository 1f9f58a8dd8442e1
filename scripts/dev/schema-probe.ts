import { type Fields, isFields, type Value, valueAt } from "../../src/objects/object.ts";

/** A piece of an object that holds one field, and that field's path as the API server names it in a refusal. */
export interface FieldSample {
  readonly path: string;
  readonly body: Value;
}

/** Returns a test fragment for each topmost field that `schema` has and that the schema `other` would refuse. */
export function fieldsOnlyIn(schema: Value | undefined, other: Value | undefined, path = ""): FieldSample[] {
  if (!isFields(schema) || !isFields(other) || other["x-kubernetes-preserve-unknown-fields"]) return [];
  const within = (step: string, wrap: (body: Value) => Value, ...keys: string[]): FieldSample[] =>
    fieldsOnlyIn(valueAt(schema, ...keys), valueAt(other, ...keys), step).map((probe) => ({
      ...probe,
      body: wrap(probe.body),
    }));
  const child = (name: string): string => (path ? `${path}.${name}` : name);
  const properties: Fields = isFields(schema.properties) && !other.additionalProperties ? schema.properties : {};
  return [
    ...Object.keys(properties).flatMap((name) =>
      valueAt(other, "properties", name) === undefined
        ? [{ path: child(name), body: { [name]: true } }]
        : within(child(name), (body) => ({ [name]: body }), "properties", name),
    ),
    ...within(`${path}[0]`, (body) => [body], "items"),
    ...within(child("key"), (body) => ({ key: body }), "additionalProperties"),
  ];
}
