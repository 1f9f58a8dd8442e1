import yaml from "js-yaml";
import type { z } from "zod";
import { KubegraftError, messageOf } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { decodeText } from "../base/text.ts";
import { loadWithin, YamlBudget } from "../objects/yaml-budget.ts";

/** Reads YAML or JSON that another program wrote. YAML scalars stay text, so that version 1.10 is not 1.1. */
export function readData<Schema extends z.ZodType>(data: Buffer, schema: Schema, subject: string): z.output<Schema> {
  const result = schema.safeParse(parse(decodeText(data), subject) ?? {});
  if (result.success) return result.data;
  const where = result.error.issues[0]?.path.join(".");
  throw new KubegraftError(
    "bad-data",
    `${subject} has ${where ? `a missing or wrong \`${where}\`` : "the wrong shape"}`,
  );
}

function parse(text: string, subject: string): unknown {
  try {
    // JSON.parse cannot be stopped at a limit, so a large document goes to the YAML parser, which can.
    if (text.startsWith("{") && text.length <= LIMITS.documentBytes) return JSON.parse(text);
  } catch {
    // The text may still be YAML, whose flow style also starts with a brace.
  }
  try {
    return loadWithin(new YamlBudget(), text, subject, { schema: yaml.FAILSAFE_SCHEMA, json: true });
  } catch (error) {
    if (error instanceof KubegraftError) throw error;
    // The library's own message quotes the text, which may hold a password.
    const reason = error instanceof yaml.YAMLException ? error.reason : messageOf(error);
    const line = error instanceof yaml.YAMLException && error.mark ? ` on line ${error.mark.line + 1}` : "";
    throw new KubegraftError("bad-data", `${subject} cannot be read: ${reason}${line}`);
  }
}
