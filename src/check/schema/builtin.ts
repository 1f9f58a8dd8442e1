import { typeNameOf } from "../../objects/builtin-types.ts";
import { isEncrypted, type KubeObject } from "../../objects/object.ts";
import { builtinSchema } from "../../objects/schema/builtin-schemas.ts";
import { type Violation, validateObject } from "../../objects/schema/validate.ts";

/** Validates an object against the table of built-in types, if the table has its API version. */
export function builtinViolations(object: KubeObject): Violation[] {
  const type = typeNameOf(object.apiVersion, object.kind);
  // The engine removes `sops` when it decrypts.
  const { sops: _, ...decrypted } = object;
  return type ? validateObject(isEncrypted(object) ? decrypted : object, builtinSchema(type)) : [];
}
