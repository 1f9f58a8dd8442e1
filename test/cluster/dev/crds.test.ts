import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, it } from "vitest";
import { crdOf } from "../../../src/api/crd.ts";
import { KINDS } from "../../../src/api/kinds.ts";
import { NodeConfig } from "../../../src/api/node-config.ts";
import { type Cluster, startCluster } from "../../../testbed/cluster/cluster.ts";
import type { FaultProxy } from "../../../testbed/cluster/fault-proxy.ts";
import { DevLoop } from "../../support/dev-loop.ts";
import { tempFolder } from "../../support/folders.ts";

const SCHEMA = "src/api/node-config.ts";
const SAMPLE = "examples/samples/node-config.yaml";
const CRD = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/nodeconfigs.kubegraft.dev";

const loop = new DevLoop(tempFolder());
const KUBECONFIG = join(tempFolder(), "config");
let cluster: Cluster;
let proxy: FaultProxy;

const sample = (apiVersion = NodeConfig.apiVersion) =>
  cluster.client.get({ ...NodeConfig, apiVersion }, { name: "sample" });
const steps = () =>
  [...loop.output.matchAll(/^\S+ (?:(crd|samples) |(controller) running as)/gm)].map(([, step, role]) => step ?? role);

beforeAll(async () => {
  cluster = await startCluster();
  proxy = await cluster.startProxy();
  const config = JSON.parse(readFileSync(cluster.kubeconfig, "utf8"));
  config.clusters[0].cluster.server = proxy.url;
  config.contexts[0].name = "lab";
  // The current one leads nowhere.
  config.contexts.push({ name: "production", context: { cluster: "absent", user: "absent" } });
  writeFileSync(KUBECONFIG, JSON.stringify({ ...config, "current-context": "production" }));
  loop.start(["--context", "lab"], { KUBECONFIG });
  await loop.sees(/controller loops started/);
  await loop.sees(/ watching /);
});
beforeEach(() => loop.forget());
afterAll(async () => {
  await loop.stop();
  await cluster?.stop();
});

it("installs CRDs that the server stores as they are written, so that no engine sees drift", async () => {
  for (const crd of KINDS.map(crdOf)) {
    const stored = await cluster.client.request("GET", `${dirname(CRD)}/${crd.metadata.name}`);
    expect(stored.spec.versions).toEqual(crd.spec.versions);
  }
});

it("restarts the controller only once the server accepts a new field, and applies the samples after that", async () => {
  const lag = proxy.fail({
    method: "POST",
    path: /nodeconfigs\?dryRun/,
    status: 400,
    message: 'strict decoding error: unknown field "spec.motto"',
    times: Infinity,
  });
  loop.edit(SCHEMA, "  kernelArguments:", "  motto: z.string().optional(),\n  kernelArguments:");
  loop.edit(SAMPLE, "  files:", "  motto: Onward\n  files:");
  await loop.until(() => lag.hits >= 10);
  expect(JSON.stringify(await cluster.client.request("GET", CRD))).toContain('"motto"');
  expect(loop.output).not.toMatch(/ controller (stopped|listening)/);
  expect((await sample()).spec.motto).toBeUndefined();

  lag.clear();
  await loop.rests();
  expect(steps()).toEqual(["crd", "controller", "samples"]);
  expect((await sample()).spec.motto).toBe("Onward");
  expect(
    loop.read("rendered/default/packages/kubegraft/crds/customresourcedefinition_nodeconfigs.kubegraft.dev.yaml"),
  ).toContain("motto:");
});

it("adds a second version as the stored one, and still reads what was stored under the first", async () => {
  const second = '  otherVersions: [{ name: "v1beta1", spec, status }],\n  storedVersion: "v1beta1",\n';
  loop.edit(SCHEMA, "  version: {", `${second}  version: {`);
  await loop.sees(/ samples /);
  expect((await cluster.client.request("GET", CRD)).status.storedVersions).toEqual(["v1alpha1", "v1beta1"]);
  const stored = (await sample()).spec;
  expect(await sample("kubegraft.dev/v1beta1")).toMatchObject({ apiVersion: "kubegraft.dev/v1beta1", spec: stored });
  expect(stored.motto).toBe("Onward");
});

it("keeps that order for a patch on a generated CRD, here one that only changes a rule", async () => {
  const path = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/kernelArguments/maxItems";
  const patch = {
    target: { kind: "CustomResourceDefinition", name: "nodeconfigs.kubegraft.dev" },
    patch: [{ op: "replace", path, value: 70 }],
  };
  loop.write("patches/kubegraft/more-arguments.yaml", JSON.stringify(patch));
  await loop.sees(/ samples /);
  expect(steps()).toEqual(["crd", "controller", "samples"]);
  const kernelArguments = Array.from({ length: 70 }, (_, index) => `a${index}`);
  const created = await cluster.client.create(NodeConfig, {
    metadata: { name: "long" },
    spec: { nodeSelector: {}, kernelArguments },
  });
  expect(created.spec.kernelArguments).toHaveLength(70);
});

it("flags a change that would break stored objects, and holds it back from a named cluster", async () => {
  loop.edit(SCHEMA, "  motto: z.string().optional(),\n", "");
  await loop.rests();
  expect(loop.output).toMatch(
    /can break stored objects; this cluster has 2 NodeConfigs:[\s\S]*spec\.motto[\s\S]*--allow-breaking/,
  );
  expect(steps()).toEqual([]);
  expect((await sample()).spec.motto).toBe("Onward");
});

it("refuses a context that is not named, or not known", async () => {
  await loop.stop();
  for (const name of ["", "lad"])
    expect((await once(loop.start(["--context", name], { KUBECONFIG }), "close"))[0]).toBe(2);
  expect(loop.output).toMatch(/Name a context[\s\S]*Did you mean .?lab/);
});
