import { isDeepStrictEqual } from "node:util";
import { RE2JS, RE2JSSyntaxException } from "re2js";
import { remember } from "../../base/parallel.ts";
import { abbreviate, plural } from "../../base/text.ts";
import type { Fields, Value } from "../object.ts";

/** The first of a schema's enum, range, size and pattern that a value of the right type breaks. */
export function brokenLimit(value: Value, schema: Fields): string | undefined {
  const choices = schema.enum;
  if (Array.isArray(choices) && choices.length > 0 && !choices.some((choice) => isDeepStrictEqual(choice, value)))
    return `must be one of ${abbreviate(choices.map(String), 15)}`;
  if (typeof value === "number" || typeof value === "bigint") return brokenRange(value, schema);
  if (Array.isArray(value)) return brokenSize(value.length, schema.minItems, schema.maxItems, "item");
  if (typeof value !== "string") return undefined;
  const { pattern, minLength, maxLength } = schema;
  if (typeof pattern === "string" && !matches(pattern, value)) return `must match ${pattern}`;
  return (minLength ?? maxLength) ? brokenSize([...value].length, minLength, maxLength, "character") : undefined;
}

function brokenRange(value: number | bigint, schema: Fields): string | undefined {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum } = schema;
  if (typeof minimum === "number" && (exclusiveMinimum ? value <= minimum : value < minimum))
    return `must be ${exclusiveMinimum ? "above" : "at least"} ${minimum}`;
  if (typeof maximum === "number" && (exclusiveMaximum ? value >= maximum : value > maximum))
    return `must be ${exclusiveMaximum ? "below" : "at most"} ${maximum}`;
  return undefined;
}

function brokenSize(size: number, least: Value | undefined, most: Value | undefined, noun: string): string | undefined {
  if (typeof least === "number" && size < least) return `must have at least ${plural(least, noun)}`;
  if (typeof most === "number" && size > most) return `must have at most ${plural(most, noun)}`;
  return undefined;
}

const patterns = new Map<string, RE2JS>();

/** By RE2, as in the API server. JavaScript's own engine has another syntax, and upstream's pattern could hang it. */
function matches(pattern: string, text: string): boolean {
  try {
    return remember(patterns, pattern, () => RE2JS.compile(pattern))
      .matcher(text)
      .find();
  } catch (error) {
    // A bad pattern is the CRD's fault, and `--server` reports it there.
    if (error instanceof RE2JSSyntaxException) return true;
    throw error;
  }
}
