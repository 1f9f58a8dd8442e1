import type { KubeObject } from "../../src/objects/object.ts";

/** Each program that writes has a ServiceAccount of its own, so the audit log shows which program wrote. */
export const ACCOUNTS = ["flux", "argo", "helm"] as const;
export type Account = (typeof ACCOUNTS)[number];

export const ACCOUNT_NAMESPACE = "testbed";

export function namespaceObject(name: string): KubeObject {
  return { apiVersion: "v1", kind: "Namespace", metadata: { name } };
}

export function accountObjects(): KubeObject[] {
  const namespace = ACCOUNT_NAMESPACE;
  return [
    namespaceObject(namespace),
    ...ACCOUNTS.map((name) => ({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace } })),
    {
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "ClusterRoleBinding",
      metadata: { name: "testbed" },
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
      subjects: ACCOUNTS.map((name) => ({ kind: "ServiceAccount", name, namespace })),
    },
  ];
}
