import { isDeepStrictEqual } from "node:util";
import { type Fields, isFields, type KubeObject, listAt, textAt, type Value, valueAt } from "../../objects/object.ts";
import { sortedSet } from "../collections.ts";
import type { SchemaChange } from "../model.ts";
import { judgeKeyword, PRESERVES } from "./schema-keywords.ts";

type SchemaChanges = Generator<Omit<SchemaChange, "version">>;

export function versionsOf(crd: KubeObject | undefined): Map<string, Fields> {
  const versions = listAt(crd, "spec", "versions").filter(isFields);
  return new Map(versions.map((version) => [textAt(version, "name") ?? "", version]));
}

export function schemaOf(version: Fields | undefined): Fields {
  const schema = valueAt(version, "schema", "openAPIV3Schema");
  return isFields(schema) ? schema : { [PRESERVES]: true };
}

/** Returns the CRD without the fields that `diffSchemas` compares. */
export function withoutVersionSchemas(crd: KubeObject): KubeObject {
  if (!isFields(crd.spec) || !Array.isArray(crd.spec.versions)) return crd;
  const versions = crd.spec.versions.map((version) =>
    isFields(version) ? { ...version, schema: undefined } : version,
  );
  return { ...crd, spec: { ...crd.spec, versions } };
}

/** Compares the schemas of each version that both CRDs have. */
export function diffSchemas(before: KubeObject, after: KubeObject): SchemaChange[] {
  const old = versionsOf(before);
  return [...versionsOf(after)].flatMap(([name, version]) =>
    old.has(name) ? diffVersions(old.get(name), version) : [],
  );
}

export function diffVersions(before: Fields | undefined, after: Fields): SchemaChange[] {
  const version = textAt(after, "name") ?? "";
  return [...diffNodes(schemaOf(before), schemaOf(after), "", false)].map((found) => ({
    version,
    ...found,
    path: found.path || ".",
  }));
}

function* diffNodes(before: Fields, after: Fields, path: string, isOptional: boolean): SchemaChanges {
  const keywords = new Set([...Object.keys(before), ...Object.keys(after)]);
  for (const keyword of keywords) {
    const [old, next] = [valueAt(before, keyword), valueAt(after, keyword)];
    if (old === next) continue;
    if (keyword === "properties") yield* diffProperties(before, after, path, isOptional);
    else if (keyword === "items" && isFields(old) && isFields(next))
      yield* diffNodes(old, next, `${path}[]`, isOptional);
    else if (keyword === "additionalProperties" && isFields(old) && isFields(next))
      yield* diffNodes(old, next, below(path, "*"), isOptional);
    else if (!isDeepStrictEqual(old, next)) yield { path, ...judgeKeyword(keyword, before, after, isOptional) };
  }
}

function* diffProperties(before: Fields, after: Fields, path: string, isOptional: boolean): SchemaChanges {
  const fieldsOf = (value: Value | undefined): Fields => (isFields(value) ? value : {});
  const [old, next] = [fieldsOf(before.properties), fieldsOf(after.properties)];
  for (const name of sortedSet(Object.keys(old), Object.keys(next))) {
    const [was, now] = [valueAt(old, name), valueAt(next, name)];
    const at = below(path, name);
    const mayLack = isOptional || (at !== "spec" && !listAt(before, "required").includes(name));
    if (was === undefined) yield { path: at, change: "added" };
    else if (now !== undefined) yield* diffNodes(fieldsOf(was), fieldsOf(now), at, mayLack);
    else if (isFields(after.additionalProperties))
      yield* diffNodes(fieldsOf(was), after.additionalProperties, at, mayLack);
    else if (after[PRESERVES] === true || (path === "" && ["apiVersion", "kind", "metadata"].includes(name)))
      yield { path: at, change: "loosened", detail: "is no longer described, but kept" };
    else yield { path: at, change: "removed" };
  }
}

function below(path: string, name: string): string {
  return path === "" ? name : `${path}.${name}`;
}

/** Shortens a deep path to its two ends, which are the most informative. */
export function shortened(path: string): string {
  const steps = path.split(".");
  return path.length > 60 && steps.length > 5 ? `${steps.slice(0, 2).join(".")}…${steps.slice(-2).join(".")}` : path;
}
