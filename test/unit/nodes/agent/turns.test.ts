import { expect, test } from "vitest";
import { appConf, diskOf, POLICY, RESTART_APP, TestNode } from "./node.ts";

const UNCOVERED = { files: [{ path: "/etc/uncovered", content: "x" }] };

test("nothing is touched before the turn's Applying phase, and a turn is executed once", async () => {
  const node = new TestNode();
  const before = diskOf(node, ["/proc"]);
  await node.declare(appConf("one"));
  node.grant();
  node.turn.phase = "Draining";
  await node.pass();
  expect(diskOf(node, ["/proc"])).toEqual(before);
  node.turn.phase = "Applying";
  await node.pass();
  node.status = {};
  expect((await node.pass()).execution?.result).toBe("Succeeded");
  expect(node.commands()).toEqual([RESTART_APP]);
});

test.each([
  ["config", (node) => Object.assign(node, { configs: { app: appConf("two") } })],
  ["policy", (node) => Object.assign(node, { policy: {} })],
])("a turn is declined if the %s has changed since the plan", async (_, change) => {
  const node = new TestNode();
  await node.declare(appConf("one"));
  change(node);
  expect(await node.execute()).toMatchObject({ result: "Declined", message: "the plan has changed" });
  expect([node.read("/etc/app/app.conf"), node.commands()]).toEqual([undefined, []]);
});

test("a turn that the API server does not confirm is not executed", async () => {
  const node = new TestNode();
  await node.declare(UNCOVERED);
  node.cluster.claim = () => Promise.reject(new Error("conflict"));
  await expect(node.execute()).rejects.toThrow("conflict");
  await node.pass({ offline: true });
  expect([node.read("/etc/uncovered"), node.commands()]).toEqual([undefined, []]);
});

test("a turn that was claimed and never begun does not stay Running", async () => {
  const node = new TestNode();
  node.status = { execution: { turn: "gone", result: "Running" } };
  expect((await node.pass()).execution).toBeUndefined();
});

test("while the policy is not current the agent neither plans, acts nor looks up to date", async () => {
  const node = new TestNode();
  const planned = await node.declare(appConf("one"));
  node.grant();
  node.policy = undefined;
  expect(await node.declare(appConf("two"))).toEqual(planned);
  expect(await node.declare(appConf("one"))).toEqual(planned);
  node.policy = POLICY;
  expect((await node.pass()).execution?.result).toBe("Succeeded");
});

test("a plan that was executed while the policy changed is not offered again", async () => {
  const node = new TestNode();
  await node.declare(UNCOVERED);
  node.reboots = () => Object.assign(node, { policy: undefined }).boot();
  expect((await node.execute())?.result).toBe("Succeeded");
  expect([node.status.plan, node.status.desiredRevision]).toEqual([undefined, undefined]);
});

test("configs that disagree are reported, and nothing of either is planned", async () => {
  const node = new TestNode();
  node.configs = { a: appConf("one"), b: appConf("two") };
  const { blocked, plan } = await node.pass();
  expect([blocked, plan]).toEqual(["NodeConfigs a and b disagree on /etc/app/app.conf", undefined]);
});

test("renaming a config needs no turn, and its removal is planned under the last name", async () => {
  const node = new TestNode();
  await node.apply(appConf("one"));
  node.configs = { renamed: appConf("one") };
  expect((await node.pass()).plan).toBeUndefined();
  node.configs = {};
  expect((await node.pass()).plan?.configs).toEqual(["renamed"]);
});

test("a restart of the agent is no reboot: it asks again until the boot id is new", async () => {
  const node = new TestNode();
  const bootId = node.bootId;
  node.reboots = () => {
    node.ignoreReboot();
    node.reboots = () => node.boot();
  };
  expect(await node.apply(UNCOVERED)).toEqual(["systemctl reboot", "systemctl reboot"]);
  expect(node.bootId).not.toBe(bootId);
});
