import { builtinScope } from "../objects/builtin.ts";
import type { CustomKind } from "../objects/crds.ts";
import { groupKindOf, type KubeObject } from "../objects/object.ts";
import type { Config } from "../project/config-schema.ts";
import type { Notify } from "../project/notice.ts";

export type Scopes = ReadonlyMap<string, CustomKind["scope"]>;

export function clusterScopes(kinds: readonly CustomKind[], declared: Config["scopes"]): Scopes {
  return new Map([...kinds.map(({ groupKind, scope }) => [groupKind, scope] as const), ...Object.entries(declared)]);
}

/** Does what the API server and `helm install` do between them: a namespace on namespaced kinds, and on no others. */
export function placeInNamespace(object: KubeObject, fallback: string, scopes: Scopes, notify: Notify): KubeObject {
  const groupKind = groupKindOf(object);
  const { namespace, ...metadata } = object.metadata;
  let scope = builtinScope(groupKind) ?? scopes.get(groupKind);
  if (scope === undefined) {
    if (namespace) return object;
    scope = /Cluster[A-Z]|Class$/.test(object.kind) ? "Cluster" : "Namespaced";
    const message = `no package has the CRD of ${groupKind}, so its scope is taken to be ${scope}; state it in \`scopes\``;
    notify({ level: "warning", message });
  }
  return { ...object, metadata: scope === "Cluster" ? metadata : { ...metadata, namespace: namespace || fallback } };
}
