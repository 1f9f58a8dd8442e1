import { createHash } from "node:crypto";
import { compareText } from "./text.ts";

/** A short digest of data, whatever order its keys are in. Users' clusters and files store it, so it must not change. */
export function digestOf(value: unknown): string {
  const text = JSON.stringify(value, (_key, each: unknown) => {
    if (typeof each === "bigint") return { bigint: String(each) };
    if (each === null || typeof each !== "object" || Array.isArray(each)) return each;
    return Object.fromEntries(Object.entries(each).sort(([a], [b]) => compareText(a, b)));
  });
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}
