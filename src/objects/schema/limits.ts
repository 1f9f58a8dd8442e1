import { isDeepStrictEqual } from "node:util";
import { RE2JS, RE2JSSyntaxException } from "re2js";
import { remember } from "../../base/parallel.ts";
import { abbreviate, plural } from "../../base/text.ts";
import type { Fields, Value } from "../object.ts";

/** Describes the first enum, range, size or pattern constraint that the value breaks. Its type must be right. */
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

/** Matches with RE2, like the API server. JavaScript's engine has another syntax, and a bad pattern could hang it. */
function matches(pattern: string, text: string): boolean {
  try {
    return remember(patterns, pattern, () => RE2JS.compile(pattern))
      .matcher(text)
      .find();
  } catch (error) {
    // An invalid pattern is the CRD's fault, and `check --server` reports it on the CRD.
    if (error instanceof RE2JSSyntaxException) return true;
    throw error;
  }
}
