// These cases try the risks of rights and privileges.

import { deployment, object } from "../../../support/manifests.ts";
import { kind, set } from "../../../support/reviewing.ts";

const RBAC = "rbac.authorization.k8s.io/v1";
const CONTAINER = "spec.template.spec.containers.0";
const app = deployment("app");
const container = (fields: object, base = app) =>
  set(base, CONTAINER, { ...app.spec.template.spec.containers[0], ...fields });
const secured = (securityContext: object) => container({ securityContext });
const rule = (resources: string, verbs: string, rest = {}) => ({
  apiGroups: [""],
  resources: resources.split(" "),
  verbs: verbs.split(" "),
  ...rest,
});
const role = (...rules: object[]) => object("ClusterRole", "reader", { rules });
const account = (name: string) => ({ kind: "ServiceAccount", name, namespace: "app" });
const binding = (roleName: string, ...names: string[]) =>
  kind(
    RBAC,
    "ClusterRoleBinding",
    { roleRef: { kind: "ClusterRole", name: roleName }, subjects: names.map(account) },
    { name: roleName },
  );
const renamedRole = (...rules: object[]) => [set(role(...rules), "metadata.name", "viewer"), binding("viewer", "a")];
const labelled = (labels: object) => set(role(rule("secrets", "get")), "metadata.labels", labels);
const aggregate = object("ClusterRole", "all", {
  aggregationRule: { clusterRoleSelectors: [{ matchLabels: { "example.com/plugin": "yes" } }] },
});
const local = { ...binding("reader", "a"), kind: "RoleBinding", metadata: { name: "reader", namespace: "app" } };

const webhooks = (...hooks: object[]) => object("ValidatingWebhookConfiguration", "guard", { webhooks: hooks });
const hook = (resources: string[], rest = {}) => ({
  name: "a.example.com",
  rules: [{ apiGroups: [""], resources, operations: ["CREATE"] }],
  ...rest,
});
const hostPath = (readOnly: boolean) =>
  container(
    { volumeMounts: [{ name: "v", mountPath: "/v", readOnly }] },
    deployment("app", { volumes: [{ name: "v", hostPath: { path: "/etc" } }] }),
  );
const namespace = (level: string) =>
  object("Namespace", "app", {}, { labels: { "pod-security.kubernetes.io/enforce": level } });

export const ACCESS = {
  "widens-rbac": [
    ["a verb", [role(rule("pods", "get"))], [role(rule("pods", "get delete"))], /gains delete on pods/],
    [
      "a wildcard, first",
      [role(rule("pods", "get"))],
      [role(rule("pods", "list"), rule("*", "get"))],
      /^gains get on \*/,
    ],
    [
      "dropped resourceNames",
      [role(rule("secrets", "get", { resourceNames: ["a"] }))],
      [role(rule("secrets", "get"))],
      /get on secrets/,
    ],
    ["a subresource", [role(rule("pods", "create"))], [role(rule("pods pods/exec", "create"))], /pods\/exec/],
    ["a URL", [role()], [role({ nonResourceURLs: ["/metrics"], verbs: ["get"] })], /get on \/metrics/],
    [
      "a subject",
      [role(rule("pods", "get")), binding("reader", "a")],
      [role(rule("pods", "get")), binding("reader", "a", "b")],
      /to ServiceAccount app\/b /,
    ],
    ["a built-in role", [], [binding("cluster-admin", "a")], /gives ClusterRole cluster-admin/],
    [
      "a binding that leaves its namespace",
      [role(rule("pods", "get")), local],
      [role(rule("pods", "get")), binding("reader", "a")],
      /gives/,
    ],
    [
      "aggregation",
      [role(rule("pods", "get"))],
      [set(role(rule("pods", "get")), "metadata.labels", { "rbac.authorization.k8s.io/aggregate-to-view": "true" })],
      /on to view/,
    ],
    [
      "only what a renamed role gains",
      [role(rule("pods", "get")), binding("reader", "a")],
      renamedRole(rule("pods", "get list")),
      /^gains list on pods These/,
    ],
    ["a renamed role", [role(rule("pods", "get")), binding("reader", "a")], renamedRole(rule("pods", "get"))],
    [
      "regrouped rules",
      [role(rule("pods secrets", "get list"))],
      [role(rule("secrets", "list get"), rule("pods", "get list"))],
    ],
    ["a wildcard spelled out", [role(rule("*", "*"))], [role(rule("pods pods/log", "get", { resourceNames: ["a"] }))]],
    [
      "a URL under a prefix",
      [role({ nonResourceURLs: ["/a/*"], verbs: ["get"] })],
      [role({ nonResourceURLs: ["/a/b"], verbs: ["get"] })],
    ],
    [
      "a label that another role selects",
      [aggregate, labelled({})],
      [aggregate, labelled({ "example.com/plugin": "yes" })],
      /passes its rights on to all/,
    ],
    ["a label that no role selects", [aggregate, labelled({})], [aggregate, labelled({ "example.com/plugin": "no" })]],
    ["a subject less", [binding("view", "a", "b")], [binding("view", "b")]],
  ],
  "adds-privilege": [
    ["privileged", [app], [secured({ privileged: true })], /container main is privileged/],
    [
      "a capability",
      [secured({ capabilities: { add: ["CHOWN"] } })],
      [secured({ capabilities: { add: ["CHOWN", "SYS_ADMIN"] } })],
      /main adds the capability SYS_ADMIN A/,
    ],
    ["a lost restriction", [secured({ capabilities: { drop: ["ALL"] } })], [app], /no longer drops all/],
    ["root for the whole pod", [app], [deployment("app", { securityContext: { runAsUser: 0 } })], /runs as root/],
    ["the host's network", [app], [deployment("app", { hostNetwork: true })], /hostNetwork/],
    ["a host path in a new workload", [], [hostPath(true)], /mounts the host's \/etc/],
    ["a host path that becomes writable", [hostPath(true)], [hostPath(false)], /can write to the host's \/etc/],
    [
      "an init container",
      [app],
      [deployment("app", { initContainers: [{ name: "i", securityContext: { privileged: true } }] })],
      /container i is/,
    ],
    [
      "a pod in a custom resource",
      [],
      [{ ...secured({ privileged: true }), apiVersion: "example.com/v1", kind: "Rollout" }],
      /privileged/,
    ],
    ["a webhook", [], [webhooks(hook(["pods"]))], /adds the webhook a\.example\.com for CREATE on pods/],
    [
      "a wider webhook",
      [webhooks(hook(["pods"]))],
      [webhooks(hook(["pods", "secrets"]))],
      /also gets CREATE on secrets/,
    ],
    [
      "a webhook that starts to fail closed",
      [webhooks(hook(["pods"], { failurePolicy: "Ignore" }))],
      [webhooks(hook(["pods"]))],
      /blocks requests while it is down/,
    ],
    ["a failurePolicy spelled out", [webhooks(hook(["pods"]))], [webhooks(hook(["pods"], { failurePolicy: "Fail" }))]],
    [
      "a custom resource with only init containers",
      [],
      [object("Widget", "w", { spec: { initContainers: [{ name: "i", securityContext: { privileged: true } }] } })],
      /container i is privileged/,
    ],
    [
      "a custom resource on the host's network",
      [],
      [object("Widget", "w", { spec: { hostNetwork: true } })],
      /hostNetwork/,
    ],
    [
      "a root that becomes writable",
      [secured({ readOnlyRootFilesystem: true })],
      [app],
      /no longer has a read-only root/,
    ],
    ["a lost seccomp profile", [secured({ seccompProfile: { type: "RuntimeDefault" } })], [app], /seccomp/],
    [
      "a seccomp profile that moves to the pod",
      [secured({ seccompProfile: { type: "RuntimeDefault" } })],
      [deployment("app", { securityContext: { seccompProfile: { type: "RuntimeDefault" } } })],
    ],
    ["a lost user namespace", [deployment("app", { hostUsers: false })], [app], /user namespace/],
    ["SELinux's privileged type", [app], [secured({ seLinuxOptions: { type: "spc_t" } })], /SELinux/],
    ["a capability that is no longer dropped", [secured({ capabilities: { drop: ["NET_RAW"] } })], [app], /NET_RAW/],
    [
      "dropping all capabilities in place of one",
      [secured({ capabilities: { drop: ["NET_RAW"] } })],
      [secured({ capabilities: { drop: ["ALL"] } })],
    ],
    ["a looser namespace", [namespace("restricted")], [namespace("privileged")], /admits privileged pods/],
    ["a stricter namespace", [namespace("privileged")], [namespace("baseline")]],
    ["privileged: false", [app], [secured({ privileged: false })]],
    [
      "a privilege that stays",
      [secured({ privileged: true })],
      [set(secured({ privileged: true }), `${CONTAINER}.image`, "example.com/app:2")],
    ],
    [
      "a renamed workload",
      [secured({ privileged: true })],
      [set(secured({ privileged: true }), "metadata.name", "next")],
    ],
    [
      "a webhook's certificate",
      [webhooks(hook(["pods"]))],
      [webhooks(hook(["pods"], { clientConfig: { caBundle: "eA==" } }))],
    ],
  ],
};
