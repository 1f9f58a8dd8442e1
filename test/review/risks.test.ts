import { describe, expect, it } from "vitest";
import { RISK_IDS, risksNamed } from "../../src/review/risks/catalogue.ts";
import { breakingChanges } from "../../src/review/risks/narrowing.ts";
import { annotated, crd, deployment, job, object } from "../support/manifests.ts";
import { kind, rendered, reviewOf, set } from "./reviewing.ts";

const RBAC = "rbac.authorization.k8s.io/v1";
const CONTAINER = "spec.template.spec.containers.0";
const PROTECTED = { "kustomize.toolkit.fluxcd.io/prune": "disabled" };
const FORCED = { "kustomize.toolkit.fluxcd.io/force": "enabled" };

const app = deployment("app");
const container = (fields: object, base = app) =>
  set(base, CONTAINER, { ...app.spec.template.spec.containers[0], ...fields });
const secured = (securityContext: object) => container({ securityContext });
const probe = { httpGet: { path: "/", port: 80 } };
const claim = object("PersistentVolumeClaim", "data");
const settings = object("ConfigMap", "settings");
const statefulSet = { ...app, kind: "StatefulSet" };

const inUnit = (part: string, ...objects: object[]) => rendered(objects, { folder: `packages/app/${part}` });
const flux = (spec: object = {}, namespace = "flux-system") =>
  rendered(
    [
      kind(
        "kustomize.toolkit.fluxcd.io/v1",
        "Kustomization",
        { spec: { path: "./rendered/default/packages/app/main", prune: true, ...spec } },
        { namespace },
      ),
    ],
    { folder: "flux" },
  );
const application = kind("argoproj.io/v1alpha1", "Application", {
  spec: { source: { path: "rendered/default/packages/app/main" }, syncPolicy: { automated: { prune: true } } },
});
const argo = rendered([application], { folder: "argo" });
const cascading = rendered([set(application, "metadata.finalizers", ["resources-finalizer.argocd.argoproj.io"])], {
  folder: "argo",
});

const widget = (spec: object, options = {}) =>
  crd("Widget", { ...options, schema: { properties: { spec: { type: "object", ...spec } } } });
const sized = (size: object, rest = {}) => widget({ properties: { size: { type: "integer", ...size } }, ...rest });
const text = (size: object) => sized({ type: "string", ...size });
const stored = (name: string, properties: object, storage: boolean) => ({
  ...widget({ properties }).spec.versions[0],
  name,
  storage,
});
const promoted = (properties: object) =>
  set(sized({}), "spec.versions", [stored("v1", { size: { type: "integer" } }, false), stored("v2", properties, true)]);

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

const ours = (name: string, objectName: string, spec: object) =>
  kind("kubegraft.dev/v1alpha1", name, { spec }, { name: objectName });
const onGpu = { matchLabels: { pool: "gpu" } };
const config = (content: string, { name = "tuning", path = "/etc/x", nodeSelector = onGpu as object } = {}) =>
  ours("NodeConfig", name, { nodeSelector, files: [{ path, content }] });
const entry = (action: object) => ({ files: [{ path: "/etc/x", actions: [action] }] });
const policy = (spec: object) => ours("NodeDisruptionPolicy", "cluster", spec);
const gpuPool = (entries = {}) => ({ pools: [{ name: "gpu", nodeSelector: onGpu, ...entries }] });
const under = (spec: object, options = {}) =>
  [
    [config("1", options), policy(spec)],
    [config("2", options), policy(spec)],
  ] as const;
const restart = { type: "Restart", restart: { serviceName: "x.service" } };

const frozen = widget({
  properties: { size: { type: "integer", "x-kubernetes-validations": [{ rule: "self == oldSelf" }] } },
});
const withFrozen = (spec: object) => ({
  "rendered/default/packages/app/crds/crd.yaml":
    "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: widgets.example.com}\n" +
    `spec:\n  group: example.com\n  names:\n    kind: Widget\n  versions: ${JSON.stringify(frozen.spec.versions)}\n`,
  ...rendered([object("Widget", "w", { spec })]),
});

// A case with a pattern raises the risk and says so. One without is a near miss.
const CASES = {
  "deletes-crd": [
    ["a removed CRD", [crd("Widget")], [], /pruning was not disabled at BASE.*Flux will delete it/],
    [
      "a removed CRD that is protected",
      [annotated(crd("Widget"), PROTECTED)],
      [],
      /pruning was disabled at BASE.*stays/,
    ],
    [
      "a dropped version",
      [crd("Widget", { versions: ["v2", "v1"] })],
      [crd("Widget", { versions: ["v2"] })],
      /no longer serves v1/,
    ],
    [
      "a version switched off",
      [crd("Widget")],
      [set(crd("Widget"), "spec.versions.0.served", false)],
      /no longer serves v1/,
    ],
    ["a new version", [crd("Widget")], [crd("Widget", { versions: ["v1", "v2"] })]],
    [
      "a dropped version that was not served",
      [set(crd("Widget", { versions: ["v2", "v1"] }), "spec.versions.1.served", false)],
      [crd("Widget", { versions: ["v2"] })],
    ],
    [
      "a CRD that another package takes over",
      rendered([crd("Widget")]),
      rendered([crd("Widget")], { folder: "packages/other/crds" }),
    ],
  ],
  "deletes-data": [
    ["a Namespace", [object("Namespace", "app")], [], /not disabled at BASE.*everything in it/],
    ["a claim", [claim], [], /not disabled at BASE/],
    ["a protected claim", [annotated(claim, PROTECTED)], [], /was disabled at BASE/],
    [
      "a claim in a unit that does not prune",
      { ...flux({ prune: false }), ...rendered([claim]) },
      flux({ prune: false }),
      /was disabled at BASE/,
    ],
    [
      "a claim that only Flux spares",
      { ...flux(), ...argo, ...rendered([annotated(claim, PROTECTED)]) },
      { ...flux(), ...argo },
      /BASE Argo CD will delete/,
    ],
    ["a StatefulSet", [statefulSet], [], /leaving their volume claims/],
    [
      "a StatefulSet that owns its claims",
      [set(statefulSet, "spec.persistentVolumeClaimRetentionPolicy.whenDeleted", "Delete")],
      [],
      /pods and their volume claims/,
    ],
    ["a Deployment", [app], []],
    ["another group's Namespace", [kind("example.com/v1", "Namespace")], []],
    ["a claim that moves", inUnit("main", claim), inUnit("pre", claim)],
  ],
  "moves-owner": [
    ["a move between units", inUnit("main", claim), inUnit("pre", claim), /from unit app to app\.pre/],
    [
      "protection that comes with the move",
      inUnit("main", claim),
      inUnit("pre", annotated(claim, PROTECTED)),
      /first merge/,
    ],
    ["a unit in a new namespace", flux(), flux({}, "gitops"), /renamed to gitops\/it/],
    [
      "a move that was protected at BASE",
      inUnit("main", annotated(claim, PROTECTED)),
      inUnit("pre", annotated(claim, PROTECTED)),
    ],
    [
      "a move out of a unit that does not prune",
      { ...flux({ prune: false }), ...inUnit("main", claim) },
      { ...flux({ prune: false }), ...inUnit("pre", claim) },
    ],
    ["a renamed unit that orphans", flux({ deletionPolicy: "Orphan" }), flux({}, "gitops")],
    ["a unit that goes with its objects", { ...flux(), ...rendered([claim]) }, {}],
    [
      "an engine that is switched off",
      { ...flux(), ...cascading, ...rendered([claim]) },
      { ...flux(), ...rendered([claim]) },
      /is removed, while its objects stay.*deletes the objects/,
    ],
    ["a unit that goes and orphans", { ...argo, ...rendered([claim]) }, rendered([claim])],
    [
      "a renamed unit over a whole package",
      flux({ path: "rendered/default/packages/app/" }),
      flux({ path: "./rendered/default/packages/app" }, "gitops"),
      /renamed to gitops\/it/,
    ],
    [
      "a move within a unit over a whole package",
      { ...flux({ path: "rendered/default/packages/app" }), ...inUnit("main", claim) },
      { ...flux({ path: "rendered/default/packages/app" }), ...inUnit("pre", claim) },
    ],
    [
      "a move between files",
      rendered([settings]),
      { "rendered/default/packages/app/main/x.yaml": JSON.stringify(settings) },
    ],
  ],
  "immutable-field": [
    ["a selector", [app], [set(app, "spec.selector.matchLabels.tier", "web")], /spec\.selector.*will refuse/],
    [
      "a selector under force",
      [app],
      [annotated(set(app, "spec.selector.matchLabels.tier", "web"), FORCED)],
      /Flux will delete/,
    ],
    ["a plain Job", [job("j")], [job("j", { hostname: "h" })], /spec\.template/],
    ["a field that its CRD freezes", withFrozen({ size: 1 }), withFrozen({ size: 2 }), /spec\.size/],
    ["a frozen field that is set for the first time", withFrozen({}), withFrozen({ size: 2 })],
    ["a Job that is replaced", [annotated(job("j"), FORCED)], [annotated(job("j", { hostname: "h" }), FORCED)]],
    ["a pod label", [app], [set(app, "spec.template.metadata.labels.tier", "web")]],
    [
      "a Service's selector",
      [object("Service", "s", { spec: { selector: { a: "1" } } })],
      [object("Service", "s", { spec: { selector: { a: "2" } } })],
    ],
  ],
  "narrows-crd": [
    ["a removed field", [sized({})], [widget({})], /loses spec\.size/],
    ["a field that becomes required", [sized({})], [sized({}, { required: ["size"] })], /spec requires size/],
    ["a lower maximum", [sized({ maximum: 9 })], [sized({ maximum: 5 })], /maximum 9 → 5/],
    ["a first minimum", [sized({})], [sized({ minimum: 0 })], /gains minimum 0/],
    ["another type", [sized({})], [text({})], /integer → string/],
    ["a lost enum value", [text({ enum: ["s", "m"] })], [text({ enum: ["m", "l"] })], /no longer allows s/],
    ["a pattern", [text({})], [text({ pattern: "^a" })], /pattern/],
    ["a rule", [sized({})], [sized({ "x-kubernetes-validations": [{ rule: "self > 1" }] })], /1 validation rule/],
    [
      "a field of a list's items",
      [sized({ type: "array", items: { properties: { a: {} } } })],
      [sized({ type: "array", items: {} })],
      /loses spec\.size\[\]\.a/,
    ],
    [
      "an end to unknown fields",
      [widget({ "x-kubernetes-preserve-unknown-fields": true })],
      [widget({})],
      /drops unknown fields/,
    ],
    ["a storage version that lacks a field", [sized({})], [promoted({})], /loses spec\.size in v2/],
    ["the same behind a conversion webhook", [sized({})], [set(promoted({}), "spec.conversion.strategy", "Webhook")]],
    [
      "a new optional field with required parts",
      [widget({})],
      [sized({ type: "object", required: ["a"], properties: { a: {} } })],
    ],
    ["a required field with a default", [sized({})], [sized({ default: 1 }, { required: ["size"] })]],
    ["a higher maximum", [sized({ maximum: 5 })], [sized({ maximum: 9 })]],
    ["a new enum value", [text({ enum: ["s"] })], [text({ enum: ["m", "s"] })]],
    ["an integer that becomes a number", [sized({})], [sized({ type: "number" })]],
    ["a field that is kept as unknown", [sized({})], [widget({ "x-kubernetes-preserve-unknown-fields": true })]],
    [
      "a description, and a field named description",
      [sized({})],
      [set(sized({ description: "new" }), "spec.versions.0.schema.openAPIV3Schema.properties.description", {})],
    ],
  ],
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
  "drops-probe": [
    ["a startupProbe", [container({ startupProbe: probe })], [app], /main loses its startupProbe.*slow start/],
    [
      "a readinessProbe set to null",
      [container({ readinessProbe: probe })],
      [container({ readinessProbe: null })],
      /readinessProbe/,
    ],
    [
      "a probe of a renamed container",
      [container({ livenessProbe: probe })],
      [container({ name: "next" })],
      /next loses its livenessProbe/,
    ],
    ["a probe of a renamed workload", [container({ startupProbe: probe })], [deployment("next")], /startupProbe/],
    [
      "a changed probe",
      [container({ startupProbe: probe })],
      [container({ startupProbe: { ...probe, periodSeconds: 1 } })],
    ],
    [
      "a probe that goes with its container",
      [container({ startupProbe: probe })],
      [container({ name: "other", image: "other:1" })],
    ],
  ],
  "restarts-pods": [
    ["an image", [app], [container({ image: "example.com/app:2" })], /changes image.*rolling/],
    [
      "a checksum alone",
      [app],
      [set(app, "spec.template.metadata.annotations.checksum/config", "ab12")],
      /only checksum\/config/,
    ],
    ["Recreate", [app], [set(container({ args: ["-v"] }), "spec.strategy.type", "Recreate")], /outage/],
    ["a Job", [annotated(job("j"), FORCED)], [annotated(job("j", { hostname: "h" }), FORCED)], /runs again/],
    ["replicas", [app], [set(app, "spec.replicas", 3)]],
    ["the workload's own label", [app], [set(app, "metadata.labels.a", "b")]],
    ["an empty list", [app], [container({ env: [] })]],
    ["empty resources", [app], [container({ resources: { limits: {} } })]],
    ["empty annotations", [app], [set(app, "spec.template.metadata.annotations", {})]],
    ["an empty securityContext of the pod", [deployment("app", { securityContext: {} })], [app]],
    ["an empty securityContext of a container, which is stored", [app], [secured({})], /securityContext/],
  ],
  "disrupts-nodes": [
    [
      "a file with no entry",
      ...under(gpuPool()),
      /^pool gpu: drain and reboot, because \/etc\/x has no policy entry Each/,
    ],
    ["no policy at all", [], [config("1")], /^nodes with pool=gpu: drain and reboot/],
    ["a config for all", [], [config("1", { nodeSelector: {} })], /^every node: drain/],
    ["a removed config", [config("1")], [], /drain and reboot/],
    [
      "a restart",
      ...under(entry(restart)),
      /restart x\.service, because \/etc\/x matches the policy's entry.*while its workloads run/,
    ],
    [
      "pools that differ",
      ...under(gpuPool(entry(restart)), { nodeSelector: {} }),
      /^nodes in no pool: drain and reboot.* pool gpu: restart/,
    ],
    [
      "a wider selector",
      [config("1")],
      [config("1", { nodeSelector: { matchExpressions: [{ key: "pool", operator: "Exists" }] } })],
      /^nodes with pool: drain/,
    ],
    [
      "a conflict",
      [config("1")],
      [config("1"), config("2", { name: "other" })],
      /no change is applied.*disagree on \/etc\/x/,
    ],
    ["an invalid config", [], [ours("NodeConfig", "bad", { files: 3 })], /cannot be planned/],
    ["an entry that needs nothing", ...under(entry({ type: "None" }))],
    ["a pool's entry that needs nothing", ...under(gpuPool(entry({ type: "None" })))],
    ["an entry that comes with the change", [config("1")], [config("2"), policy(entry({ type: "None" }))]],
    ["a renamed config", [config("1")], [config("1", { name: "other" })]],
    ["a file that another config already writes", [config("1")], [config("1"), config("1", { name: "other" })]],
    ["a change of policy alone", [config("1")], [config("1"), policy(entry(restart))]],
  ],
};

describe.each(RISK_IDS)("%s", (id) => {
  const said = async (before, after) =>
    (await reviewOf(before, after)).risks
      .filter((risk) => risk.id === id)
      .map(({ facts, advice }) => [...facts, advice].join(" "));

  it.each(CASES[id].filter((each) => each.length === 4))("is raised by %s", async (_, before, after, pattern) => {
    expect((await said(before, after)).join("\n")).toMatch(pattern);
  });

  it.each(CASES[id].filter((each) => each.length === 3))("is not raised by %s", async (_, before, after) => {
    expect(await said(before, after)).toEqual([]);
  });
});

it("lists all that breaks in a CRD as plain text", () => {
  expect(breakingChanges(widget({ properties: { size: {} } }, { versions: ["v1", "v2"] }), widget({}))).toEqual([
    "no longer serves v2",
    "loses spec.size",
  ]);
});

it("takes a level for itself and all above it", () => {
  expect(risksNamed(["info"]).size).toBe(RISK_IDS.length);
  expect(risksNamed(["medium"])).toEqual(new Set(RISK_IDS.filter((id) => id !== "restarts-pods")));
  expect([...risksNamed(["high, drops-probe"])].slice(-2)).toEqual(["narrows-crd", "drops-probe"]);
  expect(() => risksNamed([""])).toThrow("neither a risk nor a level");
});
