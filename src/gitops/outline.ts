import { withoutSchemas } from "../objects/crds.ts";
import type { KubeObject } from "../objects/object.ts";

/**
 * Returns an object without its bulk and its secrets. A render knows only the outlines of other packages' objects, so
 * decisions about owners, namespaces and order must not need more.
 */
export function outlineOf(object: KubeObject): KubeObject {
  const { data: _data, stringData: _stringData, binaryData: _binaryData, rules: _rules, ...rest } = object;
  return withoutSchemas(rest as KubeObject);
}
