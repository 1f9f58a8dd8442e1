import { afterAll, beforeAll, expect, it } from "vitest";
import { pathOf } from "../../src/kube/resources.ts";
import { builtinPlural, builtinScope } from "../../src/objects/builtin.ts";
import { groupKindOf } from "../../src/objects/object.ts";
import { refusedPaths } from "../../src/review/risks/immutable.ts";
import { IMMUTABLE_FIELDS } from "../../src/review/risks/immutable-fields.ts";
import { type ControlPlane, startControlPlane } from "../../src/system/control-plane/control-plane.ts";
import { until } from "../../testbed/cluster/until.ts";
import { annotated, crd, deployment, job, object } from "../support/manifests.ts";
import { kind, reviewOf, set } from "../support/reviewing.ts";

const labelled = set(deployment("it"), "spec.template.metadata.labels.tier", "web");
const workload = (name: string) => ({ ...labelled, kind: name });
const SELECTOR = [
  { "spec.selector.matchLabels.tier": "web" },
  { "spec.selector.matchExpressions": [] },
  { "spec.template.spec.hostname": "h" },
];
const RECREATE = [
  { "spec.strategy": { type: "Recreate" } },
  { "spec.strategy": { type: "Recreate", rollingUpdate: null } },
];
const claimSpec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
const claim = object("PersistentVolumeClaim", "it", { spec: claimSpec });
const CLAIM = "spec.volumeClaimTemplates.0";
const volume = (source: object) =>
  object("PersistentVolume", "it", {
    spec: { accessModes: ["ReadWriteOnce"], capacity: { storage: "1Gi" }, ...source },
  });
const affinity = (node: string) => ({
  required: { nodeSelectorTerms: [{ matchExpressions: [{ key: "n", operator: "In", values: [node] }] }] },
});
const service = (spec: object = {}) => object("Service", "it", { spec: { ports: [{ port: 80 }], ...spec } });
const binding = (name: string) =>
  kind("rbac.authorization.k8s.io/v1", name, { roleRef: { kind: "ClusterRole", name: "view" } });
const ROLE_REF = [
  { "roleRef.name": "edit" },
  { "roleRef.apiGroup": "rbac.authorization.k8s.io" },
  { subjects: [{ kind: "User", name: "u" }] },
];
const indexed = job("it", {}, { completionMode: "Indexed", completions: 2, parallelism: 2 });
const storageClass = kind("storage.k8s.io/v1", "StorageClass", { provisioner: "example.com/a" });
const frozen = crd("Widget", {
  schema: {
    properties: {
      spec: {
        type: "object",
        properties: {
          size: { type: "integer", "x-kubernetes-validations": [{ rule: "self == oldSelf" }] },
          note: { type: "string" },
        },
      },
    },
  },
});

// An object, and edits to try on it one at a time. The API server, not this table, says which are refused.
const TRIALS: [object, object[]][] = [
  [workload("Deployment"), [...SELECTOR, { "spec.replicas": 3 }]],
  [workload("Deployment"), [...RECREATE, { "spec.strategy.type": "RollingUpdate" }]],
  ...[
    {},
    { type: "RollingUpdate" },
    { type: "RollingUpdate", rollingUpdate: {} },
    { type: "RollingUpdate", rollingUpdate: null },
    { rollingUpdate: { maxSurge: 1 } },
    { type: "RollingUpdate", rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } },
  ].map((strategy): [object, object[]] => [set(workload("Deployment"), "spec.strategy", strategy), RECREATE]),
  [
    set(workload("Deployment"), "spec.strategy.type", "Recreate"),
    [{ "spec.strategy": undefined }, { "spec.strategy.type": "RollingUpdate" }, { "spec.replicas": 3 }],
  ],
  [workload("DaemonSet"), SELECTOR],
  [workload("ReplicaSet"), SELECTOR],
  [
    set(workload("StatefulSet"), "spec.volumeClaimTemplates", [{ metadata: { name: "data" }, spec: claimSpec }]),
    [
      ...SELECTOR,
      { "spec.serviceName": "other" },
      { "spec.serviceName": "" },
      { "spec.podManagementPolicy": "Parallel" },
      { "spec.podManagementPolicy": "OrderedReady" },
      { "spec.revisionHistoryLimit": 3 },
      { "spec.minReadySeconds": 3 },
      { [`${CLAIM}.spec.resources.requests.storage`]: "2Gi" },
      { [`${CLAIM}.spec.resources.requests.storage`]: "1024Mi" },
      { [`${CLAIM}.metadata.labels.chart`]: "app-2" },
      { [`${CLAIM}.metadata.annotations`]: {} },
      {
        [`${CLAIM}.spec.volumeMode`]: "Filesystem",
        [`${CLAIM}.apiVersion`]: "v1",
        [`${CLAIM}.kind`]: "PersistentVolumeClaim",
      },
    ],
  ],
  [
    job("it"),
    [
      { "spec.template.spec.containers.0.image": "other" },
      { "spec.completions": 2 },
      { "spec.completions": 1 },
      { "spec.completionMode": "Indexed", "spec.completions": 1 },
      { "spec.completionMode": "NonIndexed" },
      {
        "spec.podFailurePolicy.rules": [
          { action: "Ignore", onPodConditions: [{ type: "DisruptionTarget", status: "True" }] },
        ],
      },
      { "spec.managedBy": "example.com/other" },
      { "spec.backoffLimit": 1 },
    ],
  ],
  [
    indexed,
    [
      { "spec.completions": 3 },
      { "spec.completions": 3, "spec.parallelism": 3 },
      { "spec.backoffLimitPerIndex": 1 },
      { "spec.successPolicy.rules": [{ succeededCount: 1 }] },
    ],
  ],
  [
    set(
      job("it", {}, { manualSelector: true, selector: { matchLabels: { a: "1" } } }),
      "spec.template.metadata.labels",
      { a: "1", b: "2" },
    ),
    [{ "spec.selector.matchLabels.b": "2" }],
  ],
  [
    object("Pod", "it", { spec: { containers: [{ name: "main", image: "a" }] } }),
    [{ "spec.containers.0.image": "b" }, { "spec.containers.0.args": ["x"] }],
  ],
  [binding("RoleBinding"), ROLE_REF],
  [binding("ClusterRoleBinding"), ROLE_REF],
  [
    service(),
    [{ "spec.clusterIP": "None" }, { "spec.clusterIP": "" }, { "spec.type": "NodePort" }, { "spec.ports.0.port": 81 }],
  ],
  [
    service({ clusterIP: "None" }),
    [
      { "spec.clusterIP": undefined },
      { "spec.clusterIP": undefined, "spec.type": "ExternalName", "spec.externalName": "example.com" },
    ],
  ],
  [service({ type: "LoadBalancer" }), [{ "spec.loadBalancerClass": "example.com/a" }]],
  [
    service({ type: "LoadBalancer", externalTrafficPolicy: "Local", healthCheckNodePort: 30001 }),
    [{ "spec.healthCheckNodePort": 30002 }],
  ],
  [
    object("Secret", "it", { data: { a: "MQ==" } }),
    [{ type: "example.com/a" }, { type: "Opaque" }, { "data.a": "Mg==" }, { "data.a": "Mg==", immutable: true }],
  ],
  [
    object("Secret", "it", { immutable: true, data: { a: "MQ==" } }),
    [{ "data.a": "Mg==" }, { "stringData.b": "2" }, { immutable: false }, { "metadata.labels.a": "b" }],
  ],
  [
    object("ConfigMap", "it", { immutable: true, data: { a: "1" } }),
    [{ "data.a": "2" }, { "data.b": "" }, { "binaryData.b": "Mg==" }, { immutable: undefined }],
  ],
  [
    claim,
    [
      { "spec.accessModes": ["ReadWriteMany"] },
      { "spec.storageClassName": "other" },
      { "spec.volumeMode": "Block" },
      { "spec.volumeMode": "Filesystem" },
      { "spec.volumeName": "v" },
      { "spec.selector.matchLabels.a": "b" },
      { "spec.dataSource": { kind: "PersistentVolumeClaim", name: "other" } },
      { "spec.resources.requests.storage": "500Mi" },
      { "spec.resources.requests.storage": "1024Mi" },
    ],
  ],
  [set(claim, "spec.volumeName", "v"), [{ "spec.volumeName": "w" }]],
  [
    volume({ hostPath: { path: "/a" } }),
    [
      { "spec.hostPath.path": "/b" },
      { "spec.volumeMode": "Block" },
      { "spec.nodeAffinity": affinity("a") },
      { "spec.capacity.storage": "2Gi" },
    ],
  ],
  [
    volume({ local: { path: "/a" }, nodeAffinity: affinity("a") }),
    [{ "spec.local.path": "/b" }, { "spec.nodeAffinity": affinity("b") }],
  ],
  [volume({ nfs: { server: "a", path: "/" } }), [{ "spec.nfs.server": "b" }]],
  [volume({ csi: { driver: "example.com", volumeHandle: "a" } }), [{ "spec.csi.volumeHandle": "b" }]],
  [
    storageClass,
    [
      { provisioner: "example.com/b" },
      { "parameters.a": "b" },
      { reclaimPolicy: "Retain" },
      { reclaimPolicy: "Delete" },
      { volumeBindingMode: "WaitForFirstConsumer" },
      { allowVolumeExpansion: true },
    ],
  ],
  [
    kind("storage.k8s.io/v1", "CSIDriver", { spec: {} }),
    [
      { "spec.attachRequired": false },
      { "spec.volumeLifecycleModes": ["Ephemeral"] },
      { "spec.volumeLifecycleModes": ["Persistent"] },
      { "spec.podInfoOnMount": true },
      { "spec.fsGroupPolicy": "File" },
    ],
  ],
  [
    kind("scheduling.k8s.io/v1", "PriorityClass", { value: 1 }),
    [{ value: 2 }, { preemptionPolicy: "Never" }, { description: "d" }],
  ],
  [
    kind("networking.k8s.io/v1", "IngressClass", { spec: { controller: "example.com/a" } }),
    [{ "spec.controller": "example.com/b" }],
  ],
  [kind("node.k8s.io/v1", "RuntimeClass", { handler: "a" }), [{ handler: "b" }]],
  [
    object("ResourceQuota", "it", { spec: { hard: { "requests.cpu": "1" } } }, { namespace: "kube-public" }),
    [{ "spec.scopes": ["Terminating"] }, { "spec.hard.pods": "3" }],
  ],
  [kind("discovery.k8s.io/v1", "EndpointSlice", { addressType: "IPv4", endpoints: [] }), [{ addressType: "IPv6" }]],
  [crd("Gadget"), [{ "spec.scope": "Cluster" }, { "spec.names.kind": "Other" }, { "spec.names.shortNames": ["g"] }]],
  [object("Widget", "it", { spec: { size: 1 } }), [{ "spec.size": 2 }, { "spec.size": undefined, "spec.note": "n" }]],
];

const trials = TRIALS.flatMap(([given, edits]) => edits.map((edit) => ({ given, edit }))).map(
  ({ given, edit }, index) => {
    const before =
      given.kind === "CustomResourceDefinition" ? crd(`Gadget${index}`) : set(given, "metadata.name", `trial-${index}`);
    const after = Object.entries(edit).reduce((copy, [path, value]) => set(copy, path, value), before);
    return {
      title: `${before.kind} ${index} ${JSON.stringify(edit)}`,
      before,
      after,
      paths: refusedPaths(before, after, [frozen]),
    };
  },
);

let plane: ControlPlane;

/** Server-side, as Flux does. */
async function apply(given) {
  const groupKind = groupKindOf(given);
  const resource = {
    ...given,
    plural: builtinPlural(groupKind) ?? "widgets",
    namespaced: builtinScope(groupKind) !== "Cluster",
  };
  const path = `${pathOf(resource, { namespace: "default", ...given.metadata })}?fieldManager=gitops&fieldValidation=Strict`;
  const { status, body } = await plane.request("PATCH", path, {
    body: given,
    contentType: "application/apply-patch+yaml",
  });
  return status < 300 ? "accepted" : `${status} ${JSON.stringify(body)}`;
}

beforeAll(async () => {
  plane = await startControlPlane(() => {});
  // As in most clusters, a claim that names no class gets the default one.
  const usual = annotated(storageClass, { "storageclass.kubernetes.io/is-default-class": "true" });
  const others = [object("ServiceAccount", "default"), object("Widget", "first")];
  for (const each of [frozen, usual, ...others])
    await until(async () => (await apply(each)) === "accepted", { what: each.kind });
});
afterAll(() => plane?.stop());

it.concurrent.each(trials)("agrees with the API server on $title", async ({ before, after, paths }) => {
  expect(await apply(before)).toBe("accepted");
  if (before.kind === "CustomResourceDefinition") {
    // Until it is established, its names may still change.
    const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${before.metadata.name}`;
    const isEstablished = async () =>
      /Established\W+status\W+True/.test(JSON.stringify(await plane.request("GET", path)));
    await until(isEstablished, { what: path });
  }
  expect(await apply(after)).toMatch(
    paths.length > 0 ? /^422 .*(immutable|Forbidden|may not|cannot|can not|can only|oldSelf)/ : /^accepted$/,
  );
});

it.each([undefined, null])(
  "gets past a switch to Recreate with the advised patch (rollingUpdate: %s)",
  async (rollingUpdate) => {
    const before = deployment(`switching-${rollingUpdate}`);
    const after = set(before, "spec.strategy", { type: "Recreate", rollingUpdate });
    const [{ advice }] = (await reviewOf([before], [after])).risks;
    const [, patch] = /kubectl -n NAMESPACE patch deployment NAME -p '(.*)'/.exec(advice) ?? [];
    expect(await apply(before)).toBe("accepted");
    expect(await apply(after)).toMatch(/^422 .*rollingUpdate/);
    const path = `/apis/apps/v1/namespaces/default/deployments/${before.metadata.name}?fieldManager=kubectl-patch`;
    const options = { body: patch, contentType: "application/strategic-merge-patch+json" };
    expect((await plane.request("PATCH", path, options)).status).toBe(200);
    expect(await apply(after)).toBe("accepted");
  },
);

it("has a trial for every field of the list", () => {
  const tried = trials.flatMap(({ before, paths }) => (paths.length === 1 ? `${groupKindOf(before)} ${paths}` : []));
  const listed = [...IMMUTABLE_FIELDS].flatMap(([name, fields]) => fields.map(({ path }) => `${name} ${path}`));
  expect(listed.filter((field) => !tried.includes(field))).toEqual([]);
});
