import { execFileSync } from "node:child_process";
import { lchownSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../../../support/folders.ts";
import { beforeDiskChanges } from "./disk-faults.ts";
import { diskOf, key, TestNode } from "./node.ts";

const file = (path: string) => ({ files: [{ path, content: "ours" }] });

test.each([
  ["an absolute link", (outside) => outside],
  ["a link that climbs", (outside) => `${"../".repeat(20)}${outside}`],
])("%s leads where it would on the node, and never out of its root", async (_, target) => {
  const [node, outside] = [new TestNode(), tempFolder()];
  symlinkSync(target(outside), node.path("/srv"));
  await node.apply(file("/srv/a"));
  expect([readdirSync(outside), node.read(`${outside}/a`)]).toEqual([[], "ours"]);
});

test("a link at the path itself is replaced, not written through, and comes back", async () => {
  const [node, outside] = [new TestNode({ files: { "/srv/other": "" } }), tempFolder({ a: "outside" })];
  symlinkSync(join(outside, "a"), node.path("/srv/a"));
  const before = diskOf(node);
  await node.apply(file("/srv/a"));
  expect([readFileSync(join(outside, "a"), "utf8"), node.read("/srv/a")]).toEqual(["outside", "ours"]);
  await node.apply({});
  expect(diskOf(node)).toEqual(before);
});

test("a folder that becomes a link in the middle of a write does not take the write out of the root", async () => {
  const [node, outside] = [new TestNode({ files: { "/srv/a": "theirs" } }), tempFolder()];
  beforeDiskChanges(({ call, path }) => {
    if (call !== "renameSync" || path !== node.path("/srv/a")) return;
    renameSync(node.path("/srv"), node.path("/moved"));
    symlinkSync(outside, node.path("/srv"));
  });
  expect((await node.attempt(file("/srv/a")))?.result).toBe("Failed");
  expect([readdirSync(outside), node.read("/moved/a")]).toEqual([[], "ours"]);
});

test.each<[string, string, (node: TestNode) => unknown]>([
  ["its links form a loop", "/srv/a", (node) => symlinkSync("/srv", node.path("/srv"))],
  ["it lies in /proc", "/srv/cmdline", (node) => symlinkSync("/proc", node.path("/srv"))],
  ["it lies in /var/lib/kubegraft", "/srv/kubegraft/state.json", (node) => symlinkSync("/var/lib", node.path("/srv"))],
  ["it is a folder", "/lib", (node) => symlinkSync("var/lib", node.path("/lib"))],
  ["it is a folder", "/etc/systemd", () => {}],
  ["/etc/passwd is not a folder", "/etc/passwd/a", () => {}],
  ["it is not a regular file", "/pipe", (node) => execFileSync("mkfifo", [node.path("/pipe")])],
])("refused before any drain: %s (%s)", async (reason, path, prepare) => {
  const node = new TestNode();
  prepare(node);
  const { blocked, plan } = await node.declare(file(path));
  expect([blocked, plan]).toEqual([`${path} cannot be used: ${reason}`, undefined]);
});

test("two paths that are one file are refused", async () => {
  const node = new TestNode();
  symlinkSync("etc", node.path("/srv"));
  const files = [...file("/etc/a").files, ...file("/srv/a").files];
  expect((await node.declare({ files })).blocked).toBe("/srv/a cannot be used: it is the same file as /etc/a");
});

// Only root can make a link that is another user's.
test.runIf(process.getuid?.() === 0).each([
  ["/home/core/.ssh", "/root/.ssh"],
  ["/home/core/.ssh/authorized_keys", "/root/.ssh/authorized_keys"],
])("a user's link at %s does not carry their keys to another account", async (link, target) => {
  const node = new TestNode({ files: { "/root/.ssh/authorized_keys": "" } });
  mkdirSync(node.path(join(link, "..")), { recursive: true });
  symlinkSync(target, node.path(link));
  lchownSync(node.path(link), node.user.uid, node.user.gid);
  const { blocked } = await node.declare({ sshKeys: [{ user: "core", keys: [key("a")] }] });
  expect(blocked).toContain(`${link} is a link that a user other than root controls`);
});
