// These states are what format 1 wrote. Never edit them: later agents find them on nodes.

import { hash } from "node:crypto";
import { readFileSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { appConf, diskOf, key, STATE_FILE, TestNode, UNIT } from "./node.ts";

const APP_CONF = "/etc/app/app.conf";
const DROP_IN = `# Written by kubegraft from NodeConfigs.
GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX iommu=pt"
case " $GRUB_CMDLINE_LINUX_DEFAULT " in *" "iommu[=" "]*) GRUB_CMDLINE_LINUX_DEFAULT="$GRUB_CMDLINE_LINUX_DEFAULT iommu=pt";; esac
`;
const DECLARED = {
  ...appConf("two\n"),
  units: [{ name: "app.service", content: UNIT, enabled: true }],
  sshKeys: [{ user: "core", keys: [key("a")] }],
  kernelArguments: ["iommu=pt"],
};

/** Only root can give files to the recorded owners, so anyone else takes them all. */
function stored(name: string) {
  const ids = { uid: process.getuid?.(), gid: process.getgid?.() };
  const text = readFileSync(new URL(name, import.meta.url), "utf8");
  return JSON.parse(text, (field, value) => (field === "owner" && ids.uid !== 0 ? ids : value));
}

function store(node: TestNode, state: object, ...contents: string[]) {
  node.write(STATE_FILE, JSON.stringify(state));
  for (const text of contents) node.write(`/var/lib/kubegraft/contents/${hash("sha256", text)}`, text);
}

test("the agent still writes format 1", async () => {
  const expected = stored("state-v1.json");
  const node = new TestNode({ files: { [APP_CONF]: "theirs\n" } });
  node.write("/proc/sys/kernel/random/boot_id", expected.journal.bootId);
  await node.apply(appConf("one\n"));
  let written: unknown;
  node.reboots = () => {
    written = JSON.parse(node.read(STATE_FILE));
    node.boot();
  };
  await node.apply(DECLARED);
  expect(written).toEqual(expected);
});

test("a format 1 journal is finished without the API server, and its originals come back", async () => {
  const node = new TestNode({ files: { [APP_CONF]: "theirs\n" } });
  const before = diskOf(node);
  const state = stored("state-v1.json");
  const journal = { ...state.journal, done: 0, rebootingFrom: undefined };
  store(node, { ...state, journal }, "theirs\n", "one\n", "two\n", UNIT, DROP_IN);
  await node.pass({ offline: true });
  expect(node.commands()).toEqual(["systemctl enable --no-reload app.service", "update-grub", "systemctl reboot"]);
  // An upgrade of the agent must not find work to do, least of all a reboot.
  const { plan, drift, blocked } = await node.declare(DECLARED);
  expect([plan, drift, blocked]).toEqual([undefined, undefined, undefined]);
  await node.apply({});
  expect(diskOf(node)).toEqual(before);
});

test("a format 1 journal on its way back goes on from there", async () => {
  const node = new TestNode({ bootLoader: "grubby" });
  symlinkSync("elsewhere", node.path("/etc/link"));
  const before = diskOf(node);
  node.write("/boot/arguments", "root=/dev/vda ro console=tty0 iommu=pt\n");
  store(node, stored("state-v1-undoing.json"));
  node.turn = { id: "turn-1", phase: "Applying" };
  expect((await node.pass()).execution?.message).toBe("A change failed: a cause. The node was restored.");
  expect(node.commands().slice(1)).toEqual([
    "systemctl daemon-reload",
    "systemctl reset-failed a.service",
    "systemctl reload a.service",
  ]);
  expect(diskOf(node)).toEqual(before);
});

test.each([
  ['{"formatVersion": 2}', "has format 2; this agent reads 1. Run the newer agent"],
  ['{"formatVersion": 1, "app', "is damaged"],
  ['{"formatVersion": 1}', "is damaged (applied: "],
  ["null", "is damaged (its top level: "],
])("the state %s stops the agent, and is left as it is", async (text, message) => {
  const node = new TestNode({ files: { [STATE_FILE]: text, "/var/lib/kubegraft/contents/original": "kept" } });
  const before = diskOf(node, []);
  const { blocked, plan } = await node.declare(appConf("x"));
  expect([blocked, plan]).toEqual([expect.stringContaining(message), undefined]);
  expect(diskOf(node, [])).toEqual(before);
});
