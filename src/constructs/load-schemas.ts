import { createRequire } from "node:module";

/** zod and the schemas take as long to load as cdk8s, and most apps use none of our kinds. Constructs cannot await. */
export function loadSchemas(): typeof import("./schemas.ts") {
  return createRequire(import.meta.filename)("./schemas.js");
}
