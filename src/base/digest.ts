import { createHash } from "node:crypto";
import { compareText } from "./text.ts";

/** Short, and the same whatever order the keys are in. */
export function digestOf(value: unknown): string {
  const text = JSON.stringify(value, (_key, each: unknown) =>
    each !== null && typeof each === "object" && !Array.isArray(each)
      ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => compareText(a, b)))
      : each,
  );
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}
