import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { crdOf } from "../../../src/api/crd.ts";
import { NodeConfig } from "../../../src/api/node-config.ts";
import { NodeDisruptionPolicy } from "../../../src/api/node-disruption-policy.ts";
import { pathOf } from "../../../src/kube/resources.ts";
import { type ControlPlane, startControlPlane } from "../../../src/system/control-plane/control-plane.ts";
import { until } from "../../../testbed/cluster/until.ts";
import { actions, fileEntries } from "../../support/node-policy.ts";
import { describeShared, shared } from "../../support/shared.ts";

let plane: ControlPlane;
beforeAll(async () => {
  plane = await startControlPlane(() => {});
  for (const kind of [NodeConfig, NodeDisruptionPolicy]) {
    await plane.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", { body: crdOf(kind) });
    await until(async () => (await plane.request("GET", pathOf(kind, {}))).status === 200);
  }
});
afterAll(() => plane?.stop());

/** What the API server has against the object. */
async function refusal(resource, spec, name = "cluster") {
  const object = { apiVersion: resource.apiVersion, kind: resource.kind, metadata: { name }, spec };
  const path = `${pathOf(resource, {})}?dryRun=All&fieldValidation=Strict`;
  const { status, body } = await plane.request("POST", path, { body: object });
  expect([201, 422]).toContain(status);
  return body.message;
}

describeShared("the model-labelled policies", () => {
  const cases = JSON.parse(readFileSync(shared("node", "admission.json"), "utf8"));
  test.each(cases)("$name", async ({ objectName, policy, accepted, quirk }) => {
    const refused = await refusal(NodeDisruptionPolicy, policy, objectName);
    expect(refused === undefined, refused).toBe(quirk?.better ?? accepted);
  });
});

test("the manual's example is admitted", async () => {
  const page = readFileSync(new URL("../../../docs/node-changes.md", import.meta.url), "utf8");
  const [policy, config] = parseAllDocuments(/```yaml\n(.*?)```/s.exec(page)[1]).map((document) => document.toJS());
  expect(await refusal(NodeDisruptionPolicy, policy.spec, policy.metadata.name)).toBeUndefined();
  expect(await refusal(NodeConfig, config.spec)).toBeUndefined();
});

describe("a policy", () => {
  const covering = (path, names = "None") => ({ files: fileEntries({ [path]: names }) });
  const inPool = (entries) => ({ pools: [{ name: "gpu", nodeSelector: {}, ...entries }] });

  test.each(["/", "/etc/*.conf", "/etc/**/tls", "/etc/.hidden", "/etc/..data", "/etc/a b", "/etc/ü"])(
    "may cover %s",
    async (path) => expect(await refusal(NodeDisruptionPolicy, covering(path))).toBeUndefined(),
  );

  test.each(["", "etc", "/etc/", "//etc", "/etc/./a", "/etc/..", "/etc/a\n"])("may not cover %j", async (path) =>
    expect(await refusal(NodeDisruptionPolicy, covering(path))).toContain("spec.files[0].path"),
  );

  test.each([
    ["must stand alone", inPool(covering("/a", "Drain Reboot"))],
    ['Unsupported value: "Special"', inPool(covering("/a", "Special"))],
    ["Duplicate value", { pools: [...inPool({}).pools, ...inPool({}).pools] }],
    ["serviceName", covering("/a", "Restart:*.service")],
    ["spec.units[0].name", { units: [{ name: "../a.service", actions: actions("None") }] }],
    ["a share from 0% to 100%", { rollout: { maxUnavailable: "150%" } }],
    ["spec.rollout.drainTimeout", { rollout: { drainTimeout: "soon" } }],
    ["maintenanceWindow.end", { rollout: { maintenanceWindow: { start: "22:00", end: "24:00" } } }],
  ])("is refused with %s", async (message, spec) =>
    expect(await refusal(NodeDisruptionPolicy, spec)).toContain(message),
  );

  test("has one name", async () => {
    expect(await refusal(NodeDisruptionPolicy, {}, "workers")).toContain("the one policy must be named cluster");
  });
});

describe("a NodeConfig", () => {
  const file = (fields) => ({ files: [{ path: "/etc/a", content: "", ...fields }] });
  const keys = (...lines) => ({ sshKeys: [{ user: "core", keys: lines }] });

  test.each([
    file({ mode: "4755" }),
    file({ mode: 0o644, path: "/running" }),
    keys('from="10.0.0.0/8" ssh-ed25519 AAAA ops@example.com\r\n'),
    { units: [{ name: "mig@.service", content: "" }], kernelArguments: ["iommu=pt", "isolcpus=1-3,5", "quiet"] },
  ])("may hold %j", async (spec) => expect(await refusal(NodeConfig, { nodeSelector: {}, ...spec })).toBeUndefined());

  test.each([
    ["must be an absolute path", file({ path: "/etc/../root/x" })],
    ["cannot be under", file({ path: "/proc/sysrq-trigger" })],
    ["cannot be under", file({ path: "/var/lib/kubegraft/state.json" })],
    ["must be octal", file({ mode: 644 })],
    ["Duplicate value", { files: [...file({}).files, ...file({ content: "other" }).files] }],
    ["needs content, enabled or dropIns", { units: [{ name: "a.service" }] }],
    ["dropIns[0].name", { units: [{ name: "a.service", dropIns: [{ name: "../x.conf", content: "" }] }] }],
    ["keys[0]", keys("ssh-ed25519 AAAA\nssh-ed25519 BBBB")],
    ["kernelArguments[0]", { kernelArguments: ['a="$(id)"'] }],
    ["spec.nodeSelector: Required", { nodeSelector: undefined }],
  ])("is refused with %s", async (message, spec) => {
    expect(await refusal(NodeConfig, { nodeSelector: {}, ...spec })).toContain(message);
  });
});
