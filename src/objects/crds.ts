import type { Scope } from "./builtin-table.ts";
import { groupKindOf, isFields, type KubeObject, listAt, textAt, valueAt } from "./object.ts";

/** What a CustomResourceDefinition adds to a cluster. */
export interface CustomKind {
  readonly group: string;
  readonly kind: string;
  readonly groupKind: string;
  readonly plural: string;
  readonly scope: Scope;
  readonly servedVersions: readonly string[];
}

export function isCrd(object: KubeObject): boolean {
  return groupKindOf(object) === "CustomResourceDefinition.apiextensions.k8s.io";
}

export function customKinds(objects: readonly KubeObject[]): CustomKind[] {
  return objects.filter(isCrd).map(({ spec }) => {
    const group = textAt(spec, "group") ?? "";
    const kind = textAt(spec, "names", "kind") ?? "";
    const served = listAt(spec, "versions").filter((version) => valueAt(version, "served") !== false);
    return {
      group,
      kind,
      groupKind: `${kind}.${group}`,
      plural: textAt(spec, "names", "plural") ?? "",
      scope: textAt(spec, "scope") === "Cluster" ? "Cluster" : "Namespaced",
      servedVersions: served.flatMap((version) => textAt(version, "name") ?? []),
    };
  });
}

/** Returns a CRD without its schemas, which are most of a platform's bytes. Other objects are returned unchanged. */
export function withoutSchemas(object: KubeObject): KubeObject {
  const { spec } = object;
  if (!isCrd(object) || !isFields(spec) || !Array.isArray(spec.versions)) return object;
  const versions = spec.versions.map((version) => (isFields(version) ? { ...version, schema: null } : version));
  return { ...object, spec: { ...spec, versions } };
}

/** Returns, sorted, both forms that charts test for: `group/version` and `group/version/Kind`. */
export function apiVersionsOf(kinds: readonly CustomKind[]): string[] {
  const names = kinds.flatMap(({ group, kind, servedVersions }) =>
    servedVersions.flatMap((version) => [`${group}/${version}`, `${group}/${version}/${kind}`]),
  );
  return [...new Set(names)].sort();
}
