// Writes the JSON Schema that the package ships for editors.

import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { z } from "zod";
import { writtenForms } from "../src/project/config/fields.ts";
import { configSchema } from "../src/project/config/schema.ts";
import { SCHEMA_FILE } from "../src/project/layout.ts";

type JsonSchema = z.core.JSONSchema.BaseSchema;

/** What editors check `kubegraft.yaml` by. Rules that join several keys are left to kubegraft. */
export function configJsonSchema(): JsonSchema {
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "kubegraft.yaml",
    ...convert(configSchema),
    patternProperties: { "^x-": { description: "Ignored. It can hold YAML anchors." } },
  };
}

function convert(schema: z.ZodType): JsonSchema {
  const { $schema: _, ...converted } = z.toJSONSchema(schema, { target: "draft-7", io: "input", override });
  return converted;
}

function override({ zodSchema, jsonSchema }: { zodSchema: z.core.$ZodType; jsonSchema: JsonSchema }): void {
  // `describe` makes a copy, whose parent is the original.
  const forms = writtenForms.get(zodSchema._zod.parent ?? zodSchema);
  if (forms) {
    for (const key of Object.keys(jsonSchema)) if (key !== "description") delete jsonSchema[key];
    jsonSchema.anyOf = forms().flatMap((form) => {
      const converted = convert(form);
      return converted.anyOf ?? [converted];
    });
    return;
  }
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
  // Editors know no such format, and zod gives a pattern as well.
  if (jsonSchema.format === "starts_with") delete jsonSchema.format;
  // A key is always text.
  if (typeof jsonSchema.propertyNames === "object")
    jsonSchema.propertyNames = { ...jsonSchema.propertyNames, type: "string" };
  const types = acceptedTypes(jsonSchema);
  if (types) Object.assign(jsonSchema, { type: types });
}

/** kubegraft reads `version: 1.10` as text, and a key with nothing below it as absent. An editor does neither. */
function acceptedTypes({ type, required, enum: choices }: JsonSchema): string[] | undefined {
  if (type === "string" && !choices) return [type, "number", "boolean"];
  if (type === "array" || (type === "object" && !required)) return [type, "null"];
  return undefined;
}

if (process.argv[1] === fileURLToPath(import.meta.url))
  writeFileSync(new URL(`../${SCHEMA_FILE}`, import.meta.url), `${JSON.stringify(configJsonSchema(), null, 2)}\n`);
