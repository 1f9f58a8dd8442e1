import { PassThrough } from "node:stream";
import { TLSSocket } from "node:tls";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { z } from "zod";
import { crdOf } from "../../src/api/crd.ts";
import { countOrShare, duration, immutable, keyedBy, passedOn } from "../../src/api/fields.ts";
import { defineKind } from "../../src/api/kind.ts";
import { CONTROLLER, RUNTIME_NAMESPACE } from "../../src/api/names.ts";
import { labelSelector } from "../../src/api/selector.ts";
import { KubeClient } from "../../src/kube/client.ts";
import { Connection } from "../../src/kube/connection.ts";
import { Events } from "../../src/kube/events.ts";
import { Log } from "../../src/kube/log.ts";
import { CONFIG_MAPS, EVENTS, LEASES } from "../../src/kube/resources.ts";
import { Store } from "../../src/kube/store.ts";
import { startTestCluster, type TestCluster } from "../support/cluster.ts";

const quiet = new Log({}, () => {});
const SAMPLES = defineKind({
  kind: "Sample",
  plural: "samples",
  namespaced: false,
  description: "Has one of each building block.",
  version: {
    name: "v1alpha1",
    spec: z
      .strictObject({
        every: duration.default("1h"),
        most: countOrShare.default("10%"),
        selector: labelSelector.prefault({}),
        items: keyedBy(z.array(z.strictObject({ name: z.string() })), "name").optional(),
        fixed: immutable(z.string().max(10)).optional(),
        extra: passedOn().optional(),
      })
      .prefault({}),
    status: z.strictObject({}),
  },
});

let cluster: TestCluster;
beforeAll(async () => {
  cluster = await startTestCluster({ objects: [crdOf(SAMPLES)] });
});
afterAll(() => cluster?.stop());

const configMap = (name, set) => ({ metadata: { name, namespace: "default", labels: { set } } });
const storeOf = (set, client = cluster.client) =>
  new Store(client, CONFIG_MAPS, { namespace: "default", labelSelector: `set=${set}` }).start(cluster.signal, quiet);

test("the API server fills in a schema's defaults as zod does, and enforces its rules", async () => {
  const create = (name, spec) => cluster.client.create(SAMPLES, { metadata: { name }, spec });
  expect((await create("empty", undefined)).spec).toEqual(SAMPLES.version.spec.parse(undefined));
  const full = { every: "1d12h", most: 3, selector: {}, fixed: "a", extra: { any: { thing: [1] } } };
  expect((await create("full", full)).spec).toEqual(full);

  await expect(create("bad", { every: "soon" })).rejects.toThrow("spec.every");
  await expect(create("bad", { most: "101%" })).rejects.toThrow("must be a count");
  await expect(create("bad", { items: [{ name: "a" }, { name: "a" }] })).rejects.toThrow("Duplicate");
  await expect(create("bad", { selector: { matchExpressions: [{ key: "a", operator: "In" }] } })).rejects.toThrow(
    "need values",
  );
  await expect(cluster.client.patch(SAMPLES, { name: "full" }, { spec: { fixed: "b" } })).rejects.toThrow(
    "cannot be changed",
  );
});

test("has the kernel probe the connection of a watch, so that a server that is gone cannot leave it silent", async () => {
  const probing = vi.spyOn(TLSSocket.prototype, "setKeepAlive");
  const client = new KubeClient(new Connection({ kubeconfig: cluster.kubeconfig }));
  const watch = await client.stream("GET", "/api/v1/nodes", { query: { watch: true } });
  expect(probing.mock.calls[probing.mock.contexts.indexOf(watch.socket)]).toEqual([true, 15_000]);
  watch.destroy();
  probing.mockRestore();
});

test("tells the two kinds of 409 apart, and deletes only the object that it read", async () => {
  const { client } = cluster;
  const first = await client.create(CONFIG_MAPS, configMap("twice", "errors"));
  await expect(client.create(CONFIG_MAPS, configMap("twice", "errors"))).rejects.toMatchObject({
    reason: "AlreadyExists",
  });
  await client.replace(CONFIG_MAPS, { ...first, data: { a: "1" } });
  await expect(client.replace(CONFIG_MAPS, first)).rejects.toMatchObject({ reason: "Conflict" });

  await client.delete(CONFIG_MAPS, first.metadata);
  expect(await client.get(CONFIG_MAPS, first.metadata)).toBeUndefined();
  const second = await client.create(CONFIG_MAPS, configMap("twice", "errors"));
  await client.delete(CONFIG_MAPS, first.metadata);
  expect((await client.get(CONFIG_MAPS, first.metadata)).metadata.uid).toBe(second.metadata.uid);
});

test("a request ends at its time limit, and with its client's signal", async () => {
  const hang = (client, timeoutSeconds?) =>
    client.request("GET", "/api/v1/configmaps", { query: { watch: true, labelSelector: "set=none" }, timeoutSeconds });
  await expect(hang(cluster.client, 0.2)).rejects.toThrow();

  const term = new AbortController();
  const client = new KubeClient(new Connection({ kubeconfig: cluster.kubeconfig }), term.signal);
  const open = hang(client, 600);
  term.abort(new Error("term over"));
  await expect(open).rejects.toThrow("term over");
  await expect(client.create(CONFIG_MAPS, configMap("late", "none"))).rejects.toThrow("term over");
});

test("a store never goes back to what was there before our own write", async () => {
  const store = await storeOf("order");
  const seen = [];
  store.onChange(({ after }) => seen.push(Number(after.data?.n ?? 0)));
  const { metadata } = store.remember(await cluster.client.create(CONFIG_MAPS, configMap("counted", "order")));
  for (let n = 1; n <= 20; n++) {
    store.remember(await cluster.client.patch(CONFIG_MAPS, metadata, { data: { n: `${n}` } }));
    expect(store.get("counted").data.n).toBe(`${n}`);
  }
  await cluster.client.patch(CONFIG_MAPS, metadata, { data: { n: "21" } });
  await cluster.until(() => seen.includes(21));
  expect(seen).toEqual([...Array(22).keys()]);
});

test("says the same Event once", async () => {
  const subject = await cluster.client.create(CONFIG_MAPS, configMap("subject", "events"));
  const events = new Events(cluster.client, quiet);
  for (const reason of ["Waiting", "Waiting", "Waiting", "Done"]) events.normal(subject, reason, "text");
  const reasons = async () =>
    (await cluster.client.list(EVENTS, { fieldSelector: "involvedObject.name=subject" })).map(({ reason }) => reason);
  await cluster.until(async () => (await reasons()).includes("Done") && (await reasons()).includes("Waiting"));
  expect((await reasons()).sort()).toEqual(["Done", "Waiting"]);
});

test("one replica leads; it stops when cut off from the Lease, and hands over when told to stop", async () => {
  const lease = { name: CONTROLLER, namespace: RUNTIME_NAMESPACE };
  const leads = async (process) => (await process.metrics()).kubegraft_leader === 1;
  const through = await cluster.startProxy();
  const first = await cluster.runtime.startController({ through, env: { LEASE_SECONDS: "4" } });
  await cluster.until(() => leads(first));
  const second = await cluster.runtime.startController({ env: { LEASE_SECONDS: "600" } });
  await second.ready();
  expect(await leads(second)).toBe(false);
  await second.kill();

  // A short Lease would also shorten the time that this replica has to hand it back.
  const third = await cluster.runtime.startController();
  const fault = through.fail({ method: "PUT", path: /\/leases\//, times: 1000, status: 500 });
  await cluster.until(() => leads(third));
  expect(await leads(first)).toBe(false);
  fault.clear();

  await first.kill();
  await third.kill("SIGTERM");
  await third.exited;
  expect(third.logs.at(-1).msg).toBe("stopped");
  expect((await cluster.client.get(LEASES, lease)).spec).toMatchObject({ holderIdentity: "" });
  expect(cluster.audit.forbidden()).toEqual([]);
});

test("a store lists every page of its selection, and catches up when its place in the history is gone", async () => {
  const { client } = cluster;
  const names = Array.from({ length: 130 }, (_, index) => `paged-${index}`);
  await Promise.all(names.map((name) => client.create(CONFIG_MAPS, configMap(name, "paged"))));
  // The first watch hears nothing, and then what a restarted API server says.
  const silent = [Object.assign(new PassThrough(), { statusCode: 200 })];
  const [firstWatch] = silent;
  const connection = new Connection({ kubeconfig: cluster.kubeconfig });
  const send = (request) => (request.path.includes("watch=true") && silent.pop()) || connection.send(request);
  const store = await storeOf("paged", new KubeClient({ send }, cluster.signal));
  expect(store.list()).toHaveLength(130);
  expect(store.get("paged-0")).toMatchObject({ apiVersion: "v1", kind: "ConfigMap" });
  expect(store.get("paged-0").metadata.managedFields).toBeUndefined();
  const changes = [];
  store.onChange(({ latest, after }) => changes.push(`${after ? "+" : "-"}${latest.metadata.name}`));

  await client.delete(CONFIG_MAPS, { name: "paged-0", namespace: "default" });
  await client.create(CONFIG_MAPS, configMap("paged-new", "paged"));
  firstWatch.end(`${JSON.stringify({ type: "ERROR", object: { code: 410 } })}\n`);
  await cluster.until(() => store.get("paged-new") && !store.get("paged-0"));
  expect(changes.slice(130).sort()).toEqual(["+paged-new", "-paged-0"]);
});
