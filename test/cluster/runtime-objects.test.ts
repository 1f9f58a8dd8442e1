import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { AGENT, CONTROLLER, RUNTIME_NAMESPACE, UNPROVEN_TAINT } from "../../src/api/names.ts";
import { runtimeObjects } from "../../src/constructs/runtime/objects.ts";
import { KubeClient } from "../../src/kube/client.ts";
import { Connection } from "../../src/kube/connection.ts";
import { readTree } from "../../src/system/files.ts";
import { type Cluster, startCluster } from "../../testbed/cluster/cluster.ts";
import { until } from "../../testbed/cluster/until.ts";
import { textsOf } from "../support/folders.ts";
import { CHECKOUT } from "../support/project.ts";

const named = (settings: object, kind: string, name: string) =>
  runtimeObjects(settings).find((object) => object.kind === kind && object.metadata.name === name);

describe("the runtime's objects", () => {
  it("hold nothing of the agent, and no right to evict, until it is on", () => {
    const ofTheAgent = [/kubegraft-agent/, /pods\/eviction/, /NODE_AGENT/, /"privileged":true/];
    const found = (settings: object) =>
      ofTheAgent.filter((each) => each.test(JSON.stringify(runtimeObjects(settings))));
    expect(found({})).toEqual([]);
    expect(found({ agent: true })).toEqual(ofTheAgent);
  });

  it("grant no wildcard, and no Secret outside their namespace", () => {
    const objects = runtimeObjects({ agent: true });
    const rulesOf = (kind: string) => objects.flatMap((object) => (object.kind === kind ? object.rules : []));
    expect(JSON.stringify([rulesOf("Role"), rulesOf("ClusterRole")])).not.toContain("*");
    expect(rulesOf("Role").flatMap(({ resources }) => resources)).toContain("secrets");
    expect(rulesOf("ClusterRole").flatMap(({ resources }) => resources)).not.toContain("secrets");
  });

  it("alert only on metrics that the runtime serves, and on node changes only with the agent", () => {
    const folders = ["gpu", "nodes", "kube", "runtime"].map((name) => readTree(join(CHECKOUT, "src", name)));
    const source = folders.flatMap((tree) => Object.values(textsOf(tree))).join();
    const rulesOf = (agent: boolean) =>
      named({ monitoring: true, agent }, "PrometheusRule", "kubegraft").spec.groups[0].rules;
    const metricsOf = (agent: boolean) => rulesOf(agent).flatMap(({ expr }) => expr.match(/kubegraft_\w+/g));
    // Some of the GPU gauges get their prefix from a helper.
    const isServed = (name: string) =>
      [name, name.replace("kubegraft_gpu_", "")].some((each) => source.includes(`"${each}"`));
    expect(metricsOf(true).filter((name) => !isServed(name))).toEqual([]);
    const manual = readFileSync(join(CHECKOUT, "docs/runtime.md"), "utf8");
    expect(manual.match(/(?<=^\| `)Kubegraft\w+/gm)).toEqual(rulesOf(true).map(({ alert }) => alert));
    expect(metricsOf(true)).toContain("kubegraft_reboots_avoided_total");
    expect(metricsOf(false)).not.toContain("kubegraft_reboots_avoided_total");
    expect(named({ agent: true }, "PrometheusRule", "kubegraft")).toBeUndefined();
  });

  it("follow their settings", () => {
    const settings = {
      namespace: "gpu",
      imagePullSecrets: ["pull"],
      priorityClassName: "high",
      nodeSelector: { pool: "system" },
      tolerations: [{ key: "system", operator: "Exists" }],
      agent: { nodeSelector: { pool: "gpu" } },
    };
    const common = { imagePullSecrets: [{ name: "pull" }], priorityClassName: "high" };
    expect(named(settings, "Deployment", CONTROLLER).spec.template.spec).toMatchObject({
      ...common,
      nodeSelector: { pool: "system" },
      tolerations: [UNPROVEN_TAINT, { key: "system" }],
    });
    expect(named(settings, "DaemonSet", AGENT).spec.template.spec).toMatchObject({
      ...common,
      nodeSelector: { pool: "gpu" },
    });
    expect(JSON.stringify(runtimeObjects(settings))).not.toContain(RUNTIME_NAMESPACE);
  });
});

describe("on a real control plane whose nodes are all unproven", () => {
  const PODS = `/api/v1/namespaces/${RUNTIME_NAMESPACE}/pods`;
  const MERGE = "application/merge-patch+json";
  let cluster: Cluster;

  beforeAll(async () => {
    cluster = await startCluster();
    const labels = { "kubernetes.io/os": "linux" };
    for (const name of ["a", "b"]) await cluster.kubelets.addNode({ name, labels, taints: [UNPROVEN_TAINT] });
    await cluster.kubelets.addNode({ name: "c", labels, taints: [{ key: "other", effect: "NoExecute" }] });
    cluster.kubelets.run(
      () => true,
      () => new Promise(() => {}),
    );
    await cluster.apply(runtimeObjects({ agent: true }));
  });
  afterAll(() => cluster?.stop());

  const runningPods = (name: string, count: number) =>
    until(async () => {
      const query = { labelSelector: `app.kubernetes.io/name=${name}`, fieldSelector: "status.phase=Running" };
      const { items } = await cluster.client.request("GET", PODS, { query });
      return items.length === count && items;
    });
  const nodesOf = (pods) => pods.map(({ spec }) => spec.nodeName).sort();

  it("the agent runs on every node", async () => {
    expect(nodesOf(await runningPods(AGENT, 3))).toEqual(["a", "b", "c"]);
  });

  it("the controller runs on two, and a drain may take one replica", async () => {
    const pods = await runningPods(CONTROLLER, 2);
    expect(nodesOf(pods)).toEqual(["a", "b"]);
    const path = `/apis/policy/v1/namespaces/${RUNTIME_NAMESPACE}/poddisruptionbudgets/${CONTROLLER}`;
    const status = await until(async () => {
      const budget = await cluster.client.request("GET", path);
      return budget.status.currentHealthy === 2 && budget.status;
    });
    expect(status.disruptionsAllowed).toBe(1);
  });

  it("the controller's pod meets the `restricted` Pod Security level", async () => {
    const metadata = { name: "strict", labels: { "pod-security.kubernetes.io/enforce": "restricted" } };
    await cluster.apply([
      { apiVersion: "v1", kind: "Namespace", metadata },
      ...[CONTROLLER, AGENT].map((name) => ({
        apiVersion: "v1",
        kind: "ServiceAccount",
        metadata: { name, namespace: "strict" },
      })),
    ]);
    const admit = (kind: string, name: string) => {
      const body = { metadata: { name }, spec: named({ agent: true }, kind, name).spec.template.spec };
      return cluster.client.request("POST", "/api/v1/namespaces/strict/pods", { body, query: { dryRun: "All" } });
    };
    await admit("Deployment", CONTROLLER);
    await expect(admit("DaemonSet", AGENT)).rejects.toThrow("violates PodSecurity");
  });

  it("an agent can write only what is named as its node, even with wider rights", async () => {
    const [apiVersion, apiGroup] = ["rbac.authorization.k8s.io/v1", "rbac.authorization.k8s.io"];
    const subjects = [{ kind: "ServiceAccount", name: AGENT, namespace: RUNTIME_NAMESPACE }];
    const roleRef = { apiGroup, kind: "ClusterRole", name: "cluster-admin" };
    await cluster.apply([{ apiVersion, kind: "ClusterRoleBinding", metadata: { name: "wide" }, subjects, roleRef }]);
    const agentOn = async (node?: string) =>
      new KubeClient(new Connection({ kubeconfig: await cluster.kubeconfigFor(AGENT, { node }) }), cluster.signal);
    const [onA, unbound] = [await agentOn("a"), await agentOn()];
    const label = (client: KubeClient, path: string) =>
      client.request("PATCH", path, { body: { metadata: { labels: { seen: "yes" } } }, contentType: MERGE });
    const OTHER_NODE = "the agent of node a may write only";
    // The policy and the role take a moment to come into force.
    await until(() =>
      label(onA, "/api/v1/nodes/b").then(
        () => false,
        ({ message }) => message.includes(OTHER_NODE),
      ),
    );

    const states = "/apis/kubegraft.dev/v1alpha1/nodestates";
    const state = (name: string) => ({
      body: { apiVersion: "kubegraft.dev/v1alpha1", kind: "NodeState", metadata: { name }, spec: { configs: [] } },
    });
    await onA.request("POST", states, state("a"));
    await expect(onA.request("POST", states, state("b"))).rejects.toThrow(OTHER_NODE);
    await cluster.client.request("POST", states, state("b"));
    await expect(onA.request("DELETE", `${states}/b`)).rejects.toThrow(OTHER_NODE);
    for (const path of [`${states}/$`, `${states}/$/status`, "/api/v1/nodes/$", "/api/v1/nodes/$/status"]) {
      await label(onA, path.replace("$", "a"));
      await expect(label(onA, path.replace("$", "b"))).rejects.toThrow(OTHER_NODE);
      await expect(label(unbound, path.replace("$", "a"))).rejects.toThrow("needs the token of a pod");
    }
  });
});
