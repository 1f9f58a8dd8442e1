import { API_LIFECYCLES, isServedIn, lifecycleOf, minorOf } from "./api-lifecycle.ts";
import kinds from "./builtin-kinds.generated.json" with { type: "json" };
import type { BuiltinKind, Scope } from "./builtin-table.ts";
import { groupKindOf } from "./object.ts";

/** The Kubernetes version that the generated tables describe. */
export const TABLE_KUBERNETES = "1.34";

export const BUILTIN_KINDS = kinds as readonly BuiltinKind[];

type PluralAndScope = Pick<BuiltinKind, "plural" | "scope">;

const POD_SECURITY_POLICY: PluralAndScope = { plural: "podsecuritypolicies", scope: "Cluster" };

const BY_GROUP_KIND = new Map<string, PluralAndScope>([
  ...BUILTIN_KINDS.map((kind) => [groupKindOf(kind), kind] as const),
  // No current Kubernetes version serves these kinds, but old charts still write them.
  ["PodSecurityPolicy.policy", POD_SECURITY_POLICY],
  ["PodSecurityPolicy.extensions", POD_SECURITY_POLICY],
  ["DaemonSet.extensions", { plural: "daemonsets", scope: "Namespaced" }],
  ["Deployment.extensions", { plural: "deployments", scope: "Namespaced" }],
  ["Ingress.extensions", { plural: "ingresses", scope: "Namespaced" }],
  ["NetworkPolicy.extensions", { plural: "networkpolicies", scope: "Namespaced" }],
  ["ReplicaSet.extensions", { plural: "replicasets", scope: "Namespaced" }],
]);

/** Takes a kind as `groupKindOf` writes it, and returns `undefined` if the kind is not built in. */
export function builtinScope(groupKind: string): Scope | undefined {
  return BY_GROUP_KIND.get(groupKind)?.scope;
}

export function builtinPlural(groupKind: string): string | undefined {
  return BY_GROUP_KIND.get(groupKind)?.plural;
}

/** Each `group/version` and `group/version/Kind` that a default cluster serves, for helm's `--api-versions`. */
export function builtinApiVersions(kubernetes: string): string[] {
  const minor = minorOf(kubernetes);
  const served = [
    ...BUILTIN_KINDS.filter((api) => api.servedByDefault && !lifecycleOf(api.apiVersion, api.kind)),
    ...API_LIFECYCLES.filter((api) => isServedIn(api, minor)),
  ];
  return [...new Set(served.flatMap(({ apiVersion, kind }) => [apiVersion, `${apiVersion}/${kind}`]))].sort();
}
