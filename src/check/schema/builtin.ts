import { typeNameOf } from "../../objects/builtin-types.ts";
import { isEncrypted, type KubeObject } from "../../objects/object.ts";
import { builtinSchema } from "../../objects/schema/builtin-schemas.ts";
import { type Violation, validateObject } from "../../objects/schema/validate.ts";

/** Holds an object to the table of built-in types, where that has its version. */
export function builtinViolations(object: KubeObject): Violation[] {
  const type = typeNameOf(object.apiVersion, object.kind);
  // The engine takes `sops` off as it decrypts.
  const { sops: _, ...decrypted } = object;
  return type ? validateObject(isEncrypted(object) ? decrypted : object, builtinSchema(type)) : [];
}
