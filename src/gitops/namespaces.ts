import { remember } from "../base/parallel.ts";
import { groupKindOf, type KubeObject } from "../objects/object.ts";
import type { Config } from "../project/config/schema.ts";

export interface NamespaceUser {
  readonly name: string;
  readonly namespace: string;
  readonly objects: readonly KubeObject[];
  /** Whether this package created the namespace in the previous render. */
  readonly created: (namespace: string) => boolean;
}

const BUILT_IN = ["default", "kube-system", "kube-public", "kube-node-lease"];

function namespacesOf(objects: readonly KubeObject[]): string[] {
  return [...new Set(objects.flatMap(({ metadata }) => metadata.namespace ?? []))];
}

/**
 * Maps each namespace that is used, but that no package ships, to the package that must create it. That is the package
 * that created it before, else a package whose own namespace it is, else its first user. `others` holds the objects of
 * the packages that are not being rendered.
 */
export function missingNamespaces(
  config: Config,
  users: readonly NamespaceUser[],
  others: readonly KubeObject[],
): Map<string, string> {
  const shipped = [...users.flatMap(({ objects }) => objects), ...others].filter(
    (object) => groupKindOf(object) === "Namespace",
  );
  const present = new Set([
    ...BUILT_IN,
    ...config.externalNamespaces,
    config.flux.namespace,
    config.argo?.namespace,
    ...shipped.map(({ metadata }) => metadata.name),
  ]);
  const wanting = new Map<string, NamespaceUser[]>();
  const ofOthers = namespacesOf(others).filter((namespace) => !present.has(namespace));
  for (const user of users) {
    // A package that is not being rendered cannot take over a namespace, so the previous creator keeps it.
    for (const namespace of [...namespacesOf(user.objects), ...ofOthers.filter(user.created)]) {
      if (!present.has(namespace)) remember(wanting, namespace, () => []).push(user);
    }
  }
  return new Map(
    [...wanting].map(([namespace, all]) => {
      const owner =
        all.find((user) => user.created(namespace)) ?? all.find((user) => user.namespace === namespace) ?? all[0];
      return [namespace, owner?.name ?? ""];
    }),
  );
}
