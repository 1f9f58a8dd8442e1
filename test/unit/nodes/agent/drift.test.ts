import { chmodSync, mkdirSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { appConf, diskOf, key, POLICY, RESTART_APP, TestNode, UNIT } from "./node.ts";

const APP_CONF = "/etc/app/app.conf";
const KEY_FILE = "/home/core/.ssh/authorized_keys";
const REPAIRING = { ...POLICY, rollout: { repairDrift: true } };
const EVERYTHING = {
  ...appConf("secret"),
  units: [{ name: "quiet.service", content: UNIT, enabled: true }],
  sshKeys: [{ user: "core", keys: [key("a")] }],
  kernelArguments: ["iommu=pt"],
};

const withoutArgument = (node: TestNode) => node.write("/boot/arguments", "root=/dev/vda ro console=tty0\n");

test.each<[string, (node: TestNode) => unknown, string, ("grub" | "grubby")?]>([
  [`${APP_CONF} has other content`, (node) => node.write(APP_CONF, "edited"), "Restart:app.service"],
  [`${APP_CONF} has mode 0666`, (node) => chmodSync(node.path(APP_CONF), 0o666), "Restart:app.service"],
  [`${APP_CONF} is missing`, (node) => rmSync(node.path("/etc/app"), { recursive: true }), "Restart:app.service"],
  [
    "quiet.service is disabled",
    (node) => rmSync(node.path("/etc/systemd/system/multi-user.target.wants/quiet.service")),
    "None",
  ],
  [`${KEY_FILE} lacks 1 key`, (node) => node.write(KEY_FILE, ""), "None"],
  [`${KEY_FILE} is writable by others`, (node) => chmodSync(node.path(KEY_FILE), 0o622), "None"],
  ["the running kernel lacks iommu=pt", (node) => [withoutArgument(node), node.boot()], "Reboot"],
  ["the boot entry lacks iommu=pt", withoutArgument, "Reboot", "grubby"],
])("%s: reported, and repaired only by the setting", async (line, disturb, action, bootLoader) => {
  const node = new TestNode({ bootLoader });
  await node.apply(EVERYTHING);
  const applied = diskOf(node);
  disturb(node);
  const { drift, plan } = await node.pass();
  expect([drift, plan, node.condition("Drifted")?.status]).toEqual([[line], undefined, "True"]);

  node.policy = REPAIRING;
  expect((await node.pass()).plan).toMatchObject({ actions: [action], configs: ["app"] });
  await node.apply(EVERYTHING);
  expect([diskOf(node), node.condition("Drifted")?.status]).toEqual([applied, "False"]);
});

test("without the setting, a change of one item leaves another's drift alone", async () => {
  const node = new TestNode();
  const spec = (content) => ({ files: [...appConf(content).files, { path: "/etc/uncovered", content: "ours" }] });
  await node.apply(spec("one"));
  node.write("/etc/uncovered", "hotfix");
  expect(await node.apply(spec("two"))).toEqual([RESTART_APP]);
  expect([node.read("/etc/uncovered"), node.status.drift]).toEqual(["hotfix", ["/etc/uncovered has other content"]]);
});

test("an item that cannot be read hides no other", async () => {
  const node = new TestNode();
  await node.apply(EVERYTHING);
  rmSync(node.path(APP_CONF));
  mkdirSync(node.path(APP_CONF));
  node.write(KEY_FILE, "");
  expect((await node.pass()).drift).toEqual([`${APP_CONF} cannot be used: it is a folder`, `${KEY_FILE} lacks 1 key`]);
});
