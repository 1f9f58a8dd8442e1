import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { KubeClient } from "../../src/kube/client.ts";
import { Connection } from "../../src/kube/connection.ts";
import { CONFIG_MAPS, JOBS, NODES, PODS, pathOf } from "../../src/kube/resources.ts";
import { type Cluster, startCluster } from "../../testbed/cluster/cluster.ts";
import { until } from "../../testbed/cluster/until.ts";

let cluster: Cluster;
const at = (name: string) => ({ name, namespace: "default" });
const rbac = "rbac.authorization.k8s.io";
const ACCOUNT = [
  { apiVersion: "v1", kind: "ServiceAccount", metadata: at("writer") },
  {
    apiVersion: `${rbac}/v1`,
    kind: "Role",
    metadata: at("writer"),
    rules: [{ apiGroups: [""], resources: ["configmaps"], verbs: ["create"] }],
  },
  {
    apiVersion: `${rbac}/v1`,
    kind: "RoleBinding",
    metadata: at("writer"),
    roleRef: { apiGroup: rbac, kind: "Role", name: "writer" },
    subjects: [{ kind: "ServiceAccount", ...at("writer") }],
  },
];

beforeAll(async () => {
  cluster = await startCluster({ objects: ACCOUNT });
});
afterAll(() => cluster?.stop());

const containers = [{ name: "main", image: "any" }];
const podOf = (name: string) => cluster.client.get(PODS, at(name));
const statusOf = async (name: string) => (await podOf(name))?.status?.containerStatuses?.[0];
const logOf = async (name: string, query = {}) =>
  text(await cluster.client.stream("GET", pathOf(PODS, at(name), "log"), { query }));

/** A pod on a node of its own, both under one name. */
async function startPod(name: string, program, spec = {}) {
  await cluster.kubelets.addNode({ name });
  if (program) cluster.kubelets.run(({ node }) => node === name, program);
  const metadata = { ...at(name), labels: { app: name } };
  await cluster.client.create(PODS, {
    metadata,
    spec: { nodeName: name, restartPolicy: "Never", containers, ...spec },
  });
}

describe.concurrent("the local cluster", () => {
  test("schedules a Job by its GPUs, completes it, and collects its pod", async () => {
    await cluster.kubelets.addNode({ name: "gpu", gpus: 8 });
    cluster.kubelets.run(
      ({ node }) => node === "gpu",
      (container) => container.log("one\ntwo\nthree\n"),
    );
    const spec = {
      restartPolicy: "Never",
      containers: [{ ...containers[0], resources: { limits: { "nvidia.com/gpu": "8" } } }],
    };
    await cluster.client.create(JOBS, { metadata: at("job"), spec: { template: { spec } } });
    await until(async () => (await cluster.client.get(JOBS, at("job")))?.status?.succeeded);

    const [{ metadata }] = await cluster.client.list(PODS, { labelSelector: "job-name=job" });
    expect(await logOf(metadata.name, { tailLines: 2, limitBytes: 6 })).toBe("two\nth");
    expect(await logOf(metadata.name, { tailLines: 1, timestamps: true })).toMatch(/^\d{4}-\S+Z three\n$/);
    expect(await logOf(metadata.name, { sinceTime: "2999-01-01T00:00:00Z" })).toBe("");
    await cluster.client.delete(JOBS, at("job"));
    await until(async () => !(await podOf(metadata.name)));
  });

  test("a failed init container fails the pod and keeps the others from starting", async () => {
    await startPod("init", () => ({ exitCode: 137, reason: "OOMKilled" }), {
      initContainers: [{ name: "first", image: "any" }],
    });
    await until(async () => (await podOf("init"))?.status?.phase === "Failed");
    expect((await podOf("init"))?.status).toMatchObject({
      initContainerStatuses: [{ state: { terminated: { exitCode: 137, reason: "OOMKilled" } } }],
      containerStatuses: [{ state: { waiting: { reason: "PodInitializing" } } }],
    });
    await expect(logOf("init", { container: "main" })).rejects.toMatchObject({ status: 400 });
  });

  test("an image may fail to pull, and a log to open", async () => {
    await startPod("pull", (container) => {
      container.wait("ImagePullBackOff");
      return container.hang();
    });
    await until(async () => (await statusOf("pull"))?.state?.waiting?.reason === "ImagePullBackOff");
    expect((await podOf("pull"))?.status?.phase).toBe("Pending");
    const container = cluster.kubelets.container("default", "pull", "main");
    container.start();
    container.logFails = true;
    await until(async () => (await statusOf("pull"))?.ready);
    await expect(logOf("pull")).rejects.toMatchObject({ status: 500 });
  });

  test("a disruption budget holds an eviction back, and without it the pod ends", async () => {
    await startPod("budget", undefined);
    const budget = (minAvailable: number) => ({
      apiVersion: "policy/v1",
      kind: "PodDisruptionBudget",
      metadata: at("budget"),
      spec: { minAvailable, selector: { matchLabels: { app: "budget" } } },
    });
    const path = "/apis/policy/v1/namespaces/default/poddisruptionbudgets/budget";
    const body = { apiVersion: "policy/v1", kind: "Eviction", metadata: at("budget") };
    const evict = () => cluster.client.request("POST", pathOf(PODS, at("budget"), "eviction"), { body });
    await cluster.apply([budget(1)]);
    await until(async () => (await cluster.client.request("GET", path)).status.currentHealthy === 1);
    await expect(evict()).rejects.toMatchObject({ status: 429 });
    await cluster.apply([budget(0)]);
    await until(evict);
    await until(async () => !(await podOf("budget")));
  });

  test("a reboot gives a new boot id and restarts containers", async () => {
    await startPod("reboot", undefined, { restartPolicy: "Always" });
    await until(async () => (await statusOf("reboot"))?.ready);
    await cluster.kubelets.reboot("reboot", { downMs: 100, bootId: "second" });
    expect((await cluster.client.get(NODES, { name: "reboot" }))?.status?.nodeInfo?.bootID).toBe("second");
    await until(async () => (await statusOf("reboot"))?.restartCount === 1);
    expect(await statusOf("reboot")).toMatchObject({ ready: true, lastState: { terminated: { exitCode: 255 } } });
  });

  test("an account's writes and refusals are counted, and the proxy fails the chosen ones", async () => {
    const through = await cluster.startProxy();
    const kubeconfig = await cluster.kubeconfigFor("writer", { namespace: "default", through });
    const client = new KubeClient(new Connection({ kubeconfig }));
    const create = (name: string) => client.create(CONFIG_MAPS, { metadata: at(name) });
    through.fail({ method: "POST", body: "refused" });
    through.fail({ path: /configmaps/, body: "unanswered", afterEffect: true });

    await expect(create("refused")).rejects.toMatchObject({ status: 500 });
    await create("refused");
    await expect(create("unanswered")).rejects.toMatchObject({ status: 500 });
    await expect(create("unanswered")).rejects.toMatchObject({ reason: "AlreadyExists" });
    await expect(client.list(NODES)).rejects.toMatchObject({ status: 403 });
    await until(() => cluster.audit.forbidden().length);
    expect(cluster.audit.forbidden("writer")).toMatchObject([{ verb: "list", resource: "nodes" }]);
    expect(cluster.audit.writes("writer").map(({ status }) => status)).toEqual([201, 201, 409]);
  });
});

test("what happens while the API server is away is reported when it is back", async () => {
  await startPod("outage", undefined);
  await until(async () => (await statusOf("outage"))?.ready);
  const restart = cluster.restartApiServer();
  cluster.kubelets.container("default", "outage", "main").exit(3);
  await restart;
  await until(async () => (await statusOf("outage"))?.state?.terminated?.exitCode === 3);
});
