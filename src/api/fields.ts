// Building blocks for the schemas. Only what JSON Schema can say reaches a CRD, so use `withRules`, not `refine`.

import { z } from "zod";
import { DURATION } from "../base/duration.ts";
import type { CelRule } from "./kind.ts";

/** Adds CEL rules. The API server prices them by the longest lists and strings allowed, so bound those. */
export function withRules<T extends z.ZodType>(schema: T, ...rules: CelRule[]): T {
  const earlier = (schema.meta()?.["x-kubernetes-validations"] ?? []) as CelRule[];
  return schema.meta({ "x-kubernetes-validations": [...earlier, ...rules] });
}

export function immutable<T extends z.ZodType>(schema: T): T {
  return withRules(schema, { rule: "self == oldSelf", message: "cannot be changed" });
}

/** The API server refuses two items with the same keys. */
export function keyedBy<T extends z.ZodArray>(list: T, ...keys: string[]): T {
  return list.meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys });
}

/** The API server refuses a repeated item. */
export function unique<T extends z.ZodArray>(list: T): T {
  return list.meta({ "x-kubernetes-list-type": "set" });
}

/** A piece of a built-in kind, passed on as written. The API server judges it where it is used. */
export function passedOn<T>(): z.ZodType<T, T> {
  return z.looseObject({}).meta({ "x-kubernetes-preserve-unknown-fields": true }) as z.ZodType as z.ZodType<T, T>;
}

export const objectName = z.string().min(1).max(253);
export const optionalCount = z.int().min(0).optional();
export const timestamp = z.iso.datetime();
export const duration = z.string().max(32).regex(DURATION, "must be a duration, such as 90s, 1h30m or 7d");

/** A number of nodes, or a share of them such as `10%`. */
export const countOrShare = withRules(
  z
    .union([z.int().min(0), z.string().regex(/^(100|[1-9]?\d)%$/)])
    .meta({ "x-kubernetes-int-or-string": true, maxLength: 4 }),
  {
    rule: "type(self) == int ? self >= 0 : self.matches('^(100|[1-9]?[0-9])%$')",
    message: "must be a count, or a share from 0% to 100%",
  },
);
