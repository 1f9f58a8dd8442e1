import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe } from "vitest";
import { SHARED } from "./checkout.ts";

/** A path in the folder of third-party test data beside the checkout. */
export const shared = (...parts: string[]) => join(SHARED, ...parts);

/** A suite that needs `../shared`. Read the data inside hooks and tests, or in the body: it only runs when present. */
export function describeShared(name: string, body: () => void) {
  if (existsSync(SHARED)) return describe(name, body);
  if (process.env.KUBEGRAFT_REQUIRE_SHARED) throw new Error(`"${name}" needs ../shared, which is absent`);
  console.warn(`skipping "${name}": ../shared is absent`);
  return describe(name, (test) => test.skip("needs ../shared", () => {}));
}
