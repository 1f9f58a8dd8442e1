// Rewrites src/objects/*.generated.json from the pinned kube-apiserver: npx tsx scripts/generate-api-table.ts
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Notify } from "../src/base/notice.ts";
import { compareText } from "../src/base/text.ts";
import type { BuiltinKind, BuiltinType, FieldType, ListRules } from "../src/objects/builtin-table.ts";
import { type ControlPlane, startControlPlane } from "../src/system/control-plane/control-plane.ts";

export const TABLE_FOLDER = join(import.meta.dirname, "../src/objects");

const EVERY_API = ["--runtime-config=api/all=true", "--feature-gates=AllAlpha=true,AllBeta=true"];

/** Types whose JSON form is not the one that their Go fields suggest. */
const SPECIAL_TYPES: Record<string, FieldType> = {
  "util.intstr.IntOrString": "int-or-string",
  "api.resource.Quantity": "quantity",
};

interface Schema {
  $ref?: string;
  allOf?: Schema[];
  type?: string;
  default?: unknown;
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema;
  required?: string[];
  "x-kubernetes-group-version-kind"?: { group: string; version: string; kind: string }[];
  "x-kubernetes-list-type"?: "atomic" | "map" | "set";
  "x-kubernetes-list-map-keys"?: string[];
  "x-kubernetes-patch-strategy"?: string;
  "x-kubernetes-patch-merge-key"?: string;
}

type Schemas = ReadonlyMap<string, Schema>;
type Resource = Pick<BuiltinKind, "apiVersion" | "kind" | "plural" | "scope">;

/** The text of each table, by file name. */
export async function generateTables(notify: Notify): Promise<Record<string, string>> {
  const defaults = new Set((await withServer(notify, [], discover)).map(nameOf));
  const { resources, schemas } = await withServer(notify, EVERY_API, async (server) => {
    const resources = await discover(server);
    return { resources, schemas: await readSchemas(server, resources) };
  });
  const kinds = resources.map(
    (resource): BuiltinKind => ({
      ...resource,
      servedByDefault: defaults.has(nameOf(resource)),
      type: typeOfKind(resource, schemas),
    }),
  );
  const kindLines = kinds.map((kind) => JSON.stringify(kind));
  const typeLines = [...reachableTypes(kinds, schemas)].map(([name, type]) => `"${name}":${JSON.stringify(type)}`);
  return {
    "builtin-kinds.generated.json": `[\n${kindLines.sort(compareText).join(",\n")}\n]\n`,
    "builtin-types.generated.json": `{\n${typeLines.sort(compareText).join(",\n")}\n}\n`,
  };
}

async function withServer<T>(notify: Notify, flags: string[], use: (server: ControlPlane) => Promise<T>): Promise<T> {
  const server = await startControlPlane(notify, { apiServerFlags: flags });
  return use(server).finally(server.stop);
}

async function get<T>(server: ControlPlane, path: string): Promise<T> {
  const { status, body } = await server.request("GET", path);
  if (status !== 200) throw new Error(`GET ${path} gave ${status}`);
  return body as T;
}

function nameOf({ apiVersion, kind }: Resource): string {
  return `${apiVersion}/${kind}`;
}

function pathOf(apiVersion: string): string {
  return apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
}

async function discover(server: ControlPlane): Promise<Resource[]> {
  type Groups = { groups: { versions: { groupVersion: string }[] }[] };
  type Resources = { resources: { name: string; kind: string; namespaced: boolean }[] };
  const { groups } = await get<Groups>(server, "/apis");
  const apiVersions = ["v1", ...groups.flatMap((group) => group.versions.map((version) => version.groupVersion))];
  const found: Resource[] = [];
  for (const apiVersion of apiVersions) {
    for (const { name, kind, namespaced } of (await get<Resources>(server, pathOf(apiVersion))).resources) {
      const isSubresource = name.includes("/");
      if (!isSubresource) found.push({ apiVersion, kind, plural: name, scope: namespaced ? "Namespaced" : "Cluster" });
    }
  }
  return found;
}

async function readSchemas(server: ControlPlane, resources: readonly Resource[]): Promise<Schemas> {
  type Document = { components: { schemas: Record<string, Schema> } };
  const schemas = new Map<string, Schema>();
  for (const apiVersion of new Set(resources.map((resource) => resource.apiVersion))) {
    const { components } = await get<Document>(server, `/openapi/v3${pathOf(apiVersion)}`);
    for (const [name, schema] of Object.entries(components.schemas)) schemas.set(shortName(name), schema);
  }
  return schemas;
}

/** `io.k8s.api.core.v1.Pod`, or a reference to it, becomes `core.v1.Pod`. */
function shortName(name: string): string {
  return name.replace(/^.*io\.k8s\.(api|[\w-]+\.pkg(\.apis)?)\./, "");
}

function typeOfKind(resource: Resource, schemas: Schemas): string {
  for (const [name, schema] of schemas) {
    for (const { group, version, kind } of schema["x-kubernetes-group-version-kind"] ?? []) {
      if ([group, version, kind].filter(Boolean).join("/") === nameOf(resource)) return name;
    }
  }
  throw new Error(`the OpenAPI documents have no schema for ${nameOf(resource)}`);
}

function reachableTypes(kinds: readonly BuiltinKind[], schemas: Schemas): Map<string, BuiltinType> {
  const types = new Map<string, BuiltinType>();
  const visit = (fieldType: FieldType): void => {
    const name = fieldType.replace(/^(\[\]|\{\})+/, "");
    const schema = schemas.get(name);
    if (schema === undefined || types.has(name)) return;
    const type = compactType(schema, schemas);
    types.set(name, type);
    Object.values(type.fields).forEach(visit);
  };
  for (const kind of kinds) visit(kind.type);
  return types;
}

function compactType(schema: Schema, schemas: Schemas): BuiltinType {
  const properties = Object.entries(schema.properties ?? {}).sort(([a], [b]) => compareText(a, b));
  const lists = properties
    .filter(([, property]) => property.type === "array")
    .map(([name, property]) => [name, listRules(property, schemas)] as const)
    .filter(([, rules]) => rules.type ?? rules.merges);
  return {
    fields: Object.fromEntries(properties.map(([name, property]) => [name, fieldType(property, schemas)])),
    required: schema.required?.toSorted(compareText),
    lists: lists.length > 0 ? Object.fromEntries(lists) : undefined,
  };
}

function referenceOf(schema: Schema | undefined): string | undefined {
  const reference = schema?.$ref ?? schema?.allOf?.[0]?.$ref;
  return reference && shortName(reference);
}

function fieldType(schema: Schema, schemas: Schemas): FieldType {
  const name = referenceOf(schema);
  if (name !== undefined) {
    const target = schemas.get(name) ?? {};
    return SPECIAL_TYPES[name] ?? (target.properties ? name : fieldType(target, schemas));
  }
  if (schema.items) return `[]${fieldType(schema.items, schemas)}`;
  if (schema.additionalProperties) return `{}${fieldType(schema.additionalProperties, schemas)}`;
  return schema.type === undefined || schema.type === "object" ? "any" : schema.type;
}

function listRules(list: Schema, schemas: Schemas): ListRules {
  const type = list["x-kubernetes-list-type"];
  const keys = list["x-kubernetes-list-map-keys"];
  const item = schemas.get(referenceOf(list.items) ?? "");
  const defaults = (keys ?? []).flatMap((key) => {
    const value = item?.properties?.[key]?.default;
    // Go's zero values are published as defaults too.
    return typeof value === "string" && value !== "" ? [[key, value]] : [];
  });
  return {
    type: type === "atomic" ? undefined : type,
    keys,
    keyDefaults: defaults.length > 0 ? Object.fromEntries(defaults) : undefined,
    merges: list["x-kubernetes-patch-strategy"]?.split(",").includes("merge") || undefined,
    mergeKey: list["x-kubernetes-patch-merge-key"],
  };
}

if (process.argv[1] === import.meta.filename) {
  const tables = await generateTables((notice) => console.error(notice.message));
  for (const [name, text] of Object.entries(tables)) writeFileSync(join(TABLE_FOLDER, name), text);
}
