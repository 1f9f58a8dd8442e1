import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { Fields, KubeObject } from "../objects/object.ts";
import type { Kind, Version } from "./kind.ts";
import { GROUP } from "./names.ts";

const AGE = { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" } as const;

export function crdOf(kind: Kind): KubeObject {
  const versions = [kind.version, ...(kind.otherVersions ?? [])];
  const stored = kind.storedVersion ?? kind.version.name;
  if (!versions.some(({ name }) => name === stored)) throw new Error(`${kind.kind} has no version ${stored} to store`);
  if (kind.version.served === false) throw new Error(`${kind.kind} must serve ${kind.version.name}, which we use`);
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${kind.plural}.${GROUP}` },
    spec: {
      group: GROUP,
      scope: kind.namespaced ? "Namespaced" : "Cluster",
      names: {
        kind: kind.kind,
        plural: kind.plural,
        singular: kind.kind.toLowerCase(),
        categories: ["kubegraft"],
        ...(kind.shortNames && { shortNames: [...kind.shortNames] }),
      },
      versions: versions.map((version) => ({
        name: version.name,
        served: version.served ?? true,
        storage: version.name === stored,
        subresources: { status: {} },
        additionalPrinterColumns: [...(version.columns ?? []), AGE].map((column) => ({ ...column })),
        schema: { openAPIV3Schema: rootSchema(kind.description, version) },
      })),
    },
  };
}

function rootSchema(description: string, { spec, status, rules }: Version): Fields {
  const root = structuralSchema(z.object({ spec, status: status.optional() }));
  const implied = { apiVersion: { type: "string" }, kind: { type: "string" }, metadata: { type: "object" } };
  return {
    description,
    ...root,
    properties: { ...implied, ...(root.properties as Fields) },
    ...(rules && { "x-kubernetes-validations": rules.map((rule) => ({ ...rule })) }),
  };
}

/** Converts a zod schema to JSON Schema, without the keywords that the API server refuses or already implies. */
function structuralSchema(schema: z.ZodType): Fields {
  const override = ({ jsonSchema }: { jsonSchema: Record<string, unknown> }): void => {
    delete jsonSchema.propertyNames;
    // The API server would drop an empty `properties`, and a GitOps engine would see that as drift.
    if (isDeepStrictEqual(jsonSchema.properties, {})) delete jsonSchema.properties;
    if (jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
    if (jsonSchema["x-kubernetes-preserve-unknown-fields"]) delete jsonSchema.additionalProperties;
    if (jsonSchema["x-kubernetes-int-or-string"]) delete jsonSchema.anyOf;
    if (jsonSchema.format === "date-time") delete jsonSchema.pattern;
    if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
  };
  return JSON.parse(JSON.stringify(z.toJSONSchema(schema, { target: "openapi-3.0", io: "input", override })));
}
