// Building blocks of the schema of `kubegraft.yaml`.

import { z } from "zod";
import { closeTo } from "../../base/text.ts";

/** Flux uses `<package>.resources` as a label value, which may have at most 63 characters. */
const MAX_NAME_LENGTH = 53;

export const text = z.string().min(1, "must not be empty");
export const label = z
  .string()
  .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/, "must be lower-case letters, digits and dashes");
export const namespace = label.max(63, "must be at most 63 characters");
export const packageName = label.max(MAX_NAME_LENGTH, `must be at most ${MAX_NAME_LENGTH} characters`);
export const digest = z.string().regex(/^sha256:[0-9a-f]{64}$/, "must be sha256: and 64 hex digits");
export const labels = z.record(text, z.string());

/** For each schema that parses with custom code, the forms that it accepts. The JSON Schema for editors uses them. */
export const writtenForms = new WeakMap<z.core.$ZodType, () => z.ZodType[]>();

export function writtenAs<T extends z.ZodType>(schema: T, forms: () => z.ZodType[]): T {
  writtenForms.set(schema, forms);
  return schema;
}

export function oneOrMany<T extends z.ZodType>(item: T, least = 1): z.ZodType<z.output<T>[]> {
  const list = z.array(item).min(least);
  const listed = z.preprocess((value) => (Array.isArray(value) || value === undefined ? value : [value]), list);
  return writtenAs(listed, () => [item, list]);
}

/** A union told apart by which key is present, so that errors speak of the kind that the user meant. */
export function keyedUnion<Schemas extends Record<string, z.ZodType>>(
  schemas: Schemas,
): z.ZodType<z.output<Schemas[keyof Schemas]>> {
  const kinds = Object.keys(schemas);
  const union = z.looseObject({}).transform((value, context) => {
    const present = kinds.filter((kind) => kind in value);
    const schema = present.length === 1 ? schemas[present[0] ?? ""] : undefined;
    if (schema === undefined) {
      const known = Object.values(schemas).flatMap((each) =>
        each instanceof z.ZodObject ? Object.keys(each.shape) : [],
      );
      const keys = Object.keys(value).filter((key) => !known.includes(key) && closeTo(key, kinds));
      context.addIssue(
        present.length === 0 && keys.length > 0
          ? { code: "unrecognized_keys", keys, message: kinds.join(" ") }
          : { code: "custom", message: `needs exactly one of ${kinds.join(", ")}` },
      );
      return z.NEVER;
    }
    return parseWithin(context, schema, value) as z.output<Schemas[keyof Schemas]>;
  });
  return writtenAs(union, () => Object.values(schemas));
}

/** A setting that is `true`, `false` or a map. `true` means the same as an empty map. */
export function switchable<T extends z.ZodType>(settings: T): z.ZodType<z.output<T> | false> {
  const either = z.unknown().transform((value, context) => {
    if (value === false) return false;
    if (value !== true && (typeof value !== "object" || Array.isArray(value))) {
      context.addIssue({ code: "custom", message: "must be true, false or a map" });
      return z.NEVER;
    }
    return parseWithin(context, settings, value === true ? {} : value);
  });
  return writtenAs(either, () => [z.boolean(), settings]);
}

/** Parses a value inside a transform, and reports any issues as the transform's own. */
function parseWithin<T extends z.ZodType>(context: z.RefinementCtx, schema: T, value: unknown): z.output<T> {
  const result = schema.safeParse(value, { error: explainIssue });
  for (const issue of result.error?.issues ?? []) context.addIssue({ ...issue });
  return result.data as z.output<T>;
}

const TYPE_NAMES: Record<string, string> = {
  object: "a map",
  record: "a map",
  array: "a list",
  string: "text",
  boolean: "true or false",
  number: "a number",
  int: "a whole number",
};

/** Rewords zod's messages for people who edit YAML. For an unknown key, the message is the list of known keys. */
export function explainIssue(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "invalid_type")
    return issue.input === undefined ? "is missing" : `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
  if (issue.code === "invalid_value") return `must be one of ${issue.values.join(", ")}`;
  if (issue.code === "unrecognized_keys" && issue.inst instanceof z.ZodObject)
    return Object.keys(issue.inst.shape).join(" ");
  return undefined;
}
