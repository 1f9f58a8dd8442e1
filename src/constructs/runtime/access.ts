import { k8s } from "cdk8s-plus-28";
import { Construct } from "constructs";
import { remember } from "../../base/parallel.ts";
import { compareText } from "../../base/text.ts";
import type { Permission, Permissions } from "../../kube/permissions.ts";
import { labelsOf } from "./workload.ts";

const RBAC = "rbac.authorization.k8s.io";

export interface AccountProps {
  readonly name: string;
  readonly namespace: string;
  readonly permissions: readonly Permissions[];
}

/** A ServiceAccount with these permissions and no others. */
export class AccountWithRoles extends Construct {
  constructor(scope: Construct, id: string, { name, namespace, permissions }: AccountProps) {
    super(scope, id);
    const metadata = { name, labels: labelsOf(name) };
    const namespaced = { ...metadata, namespace };
    const subjects = [{ kind: "ServiceAccount", name, namespace }];
    new k8s.KubeServiceAccount(this, "account", { metadata: namespaced });

    const everywhere = rulesOf(permissions.flatMap(({ cluster }) => cluster));
    if (everywhere.length > 0) {
      const roleRef = { apiGroup: RBAC, kind: "ClusterRole", name };
      new k8s.KubeClusterRole(this, "cluster-role", { metadata, rules: everywhere });
      new k8s.KubeClusterRoleBinding(this, "cluster-binding", { metadata, roleRef, subjects });
    }
    const atHome = rulesOf(permissions.flatMap((each) => each.namespace));
    if (atHome.length > 0) {
      const roleRef = { apiGroup: RBAC, kind: "Role", name };
      new k8s.KubeRole(this, "role", { metadata: namespaced, rules: atHome });
      new k8s.KubeRoleBinding(this, "binding", { metadata: namespaced, roleRef, subjects });
    }
  }
}

/** Returns one rule for each resource, sorted, so that a reviewer finds all of a resource's verbs in one place. */
function rulesOf(permissions: readonly Permission[]): k8s.PolicyRule[] {
  const rules = new Map<string, k8s.PolicyRule>();
  for (const { group, resources, verbs, names } of permissions) {
    for (const resource of resources) {
      const rule = remember(rules, [group, resource, ...(names ?? [])].join(" "), () => ({
        apiGroups: [group],
        resources: [resource],
        resourceNames: names && [...names],
        verbs: [],
      }));
      rule.verbs.push(...verbs.filter((verb) => !rule.verbs.includes(verb)));
      rule.verbs.sort();
    }
  }
  return [...rules].sort(([a], [b]) => compareText(a, b)).map(([, rule]) => rule);
}
