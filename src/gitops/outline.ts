import { withoutSchemas } from "../objects/crds.ts";
import type { KubeObject } from "../objects/object.ts";

/**
 * An object without its bulk and its secrets. This is all that a render knows of an object outside its own package, so
 * a rule about owners, namespaces or order must not need more.
 */
export function outlineOf(object: KubeObject): KubeObject {
  const { data: _data, stringData: _stringData, binaryData: _binaryData, rules: _rules, ...rest } = object;
  return withoutSchemas(rest as KubeObject);
}
