import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { beforeDiskChanges, systemError } from "./disk-faults.ts";
import { appConf, diskOf, key, RESTART_APP, restart, STATE_FILE, TestNode, UNIT } from "./node.ts";

const APP_CONF = "/etc/app/app.conf";
const UNCOVERED = { files: [{ path: "/etc/uncovered", content: "x" }] };
const RESTART_AFRESH = ["systemctl reset-failed app.service", RESTART_APP];

describe("a failed action", () => {
  test("restores everything, repeats the actions and reports, until the change is withdrawn", async () => {
    const node = new TestNode();
    await node.apply(appConf("good"));
    const [before, { appliedRevision }] = [diskOf(node), node.status];
    node.fail(RESTART_APP, APP_CONF);
    const execution = await node.attempt({
      ...appConf("BROKEN"),
      units: [{ name: "quiet.service", content: UNIT, enabled: true }],
      sshKeys: [{ user: "core", keys: [key("a")] }],
    });
    const message =
      "Restart:app.service for NodeConfig app failed: `systemctl restart app.service` exited with 1: it was told to fail. The node was restored.";
    expect(execution).toMatchObject({ result: "Failed", message });
    expect(node.condition("ExecutionFailed")).toMatchObject({ status: "True", message });
    expect(node.commands()).toEqual([
      "systemctl enable --no-reload quiet.service",
      RESTART_APP,
      "systemctl disable --no-reload quiet.service",
      ...RESTART_AFRESH,
    ]);
    expect([diskOf(node), node.status.appliedRevision]).toEqual([before, appliedRevision]);

    await node.declare(appConf("good"));
    expect(node.condition("ExecutionFailed")).toMatchObject({ status: "False", reason: "Withdrawn" });
  });

  test("includes a service that dies just after its restart", async () => {
    const node = new TestNode();
    const show = "systemctl show --property=LoadState,ActiveState,SubState,Result app.service";
    const dying = "echo SubState=auto-restart; echo Result=exit-code; exit";
    node.intercept(show, `if [ -f "$root${APP_CONF}" ]; then ${dying}; fi`);
    expect((await node.attempt(appConf("x")))?.message).toContain(
      "app.service failed after its restart (exit-code). The node was restored.",
    );
  });

  test("includes a command that hangs", async () => {
    const node = new TestNode();
    node.settings = { COMMAND_TIMEOUT: "2s" };
    node.intercept(RESTART_APP, `if [ -f "$root${APP_CONF}" ]; then sleep 600; fi`);
    expect((await node.attempt(appConf("x")))?.message).toContain("did not end within 2s");
    expect(node.read(APP_CONF)).toBeUndefined();
  });

  test("that fails again on the way back says so, and the other actions still run", async () => {
    const node = new TestNode();
    node.policy = { files: [{ path: "/etc/app", actions: [restart("app.service"), restart("other.service")] }] };
    node.fail(RESTART_APP);
    expect((await node.attempt(appConf("x")))?.message).toContain(
      "The node was NOT fully restored: `systemctl restart",
    );
    expect(node.commands().at(-1)).toBe("systemctl restart other.service");

    // The file did go back, so it is no longer ours.
    node.write(APP_CONF, "theirs");
    const { plan, drift } = await node.declare({});
    expect([plan, drift]).toEqual([undefined, undefined]);
  });

  test("that ends the agent each time is given up", async () => {
    const node = new TestNode();
    await node.declare(UNCOVERED);
    node.reboots = () => node.ignoreReboot();
    expect((await node.execute())?.message).toContain("the agent was stopped 6 times in the same step");
    expect(node.read("/etc/uncovered")).toBeUndefined();
  });
});

describe("a reboot", () => {
  test("that never comes fails, and is not repeated for a change that never took effect", async () => {
    const node = new TestNode();
    node.settings = { REBOOT_TIMEOUT: "100ms" };
    node.reboots = "never";
    expect((await node.attempt(UNCOVERED))?.message).toMatch(/did not reboot within .*The node was restored/);
    expect([node.read("/etc/uncovered"), node.commands()]).toEqual([undefined, ["systemctl reboot"]]);
  });

  test("that systemd refuses fails at once", async () => {
    const node = new TestNode();
    node.fail("systemctl reboot");
    expect((await node.attempt(UNCOVERED))?.message).toContain("`systemctl reboot` exited with 1");
  });

  test("that rewrites our file fails, and the node boots again without the change", async () => {
    const node = new TestNode({ files: { "/etc/uncovered": "generated" } });
    node.reboots = () => {
      node.write("/etc/uncovered", "generated");
      node.boot();
    };
    expect((await node.attempt(UNCOVERED))?.message).toContain("something else on the node writes it");
    expect(node.commands()).toEqual(["systemctl reboot", "systemctl reboot"]);
  });

  test("is never asked for after the boot loader's tool has failed", async () => {
    const node = new TestNode();
    node.fail("update-grub");
    expect((await node.attempt({ kernelArguments: ["iommu=pt"] }))?.result).toBe("Failed");
    expect(node.commands()).toEqual(["update-grub", "update-grub"]);
    node.intercept("update-grub", "");
    await node.apply({ kernelArguments: ["iommu=pt"] });
    expect(node.read("/proc/cmdline")).toContain("iommu=pt");
  });
});

describe("a disk", () => {
  const readOnly = (node: TestNode, folder: string, when = () => true) =>
    beforeDiskChanges(({ path }) => {
      if (path.startsWith(node.path(folder)) && when()) throw systemError("EROFS", "read-only file system");
    });

  /** Once `when` holds, the disk has only `free` bytes more than it holds at that moment. */
  const fillsUp = (node: TestNode, free: number, when = () => true) => {
    const used = () =>
      readdirSync(node.root, { recursive: true }).reduce((sum, path) => {
        const found = statSync(join(node.root, path));
        return sum + (found.isFile() ? found.size : 0);
      }, 0);
    let size: number | undefined;
    beforeDiskChanges(({ bytes }) => {
      if (when()) size ??= used() + free;
      if (size !== undefined && bytes > 0 && used() + bytes > size)
        throw systemError("ENOSPC", "no space left on device");
    });
  };

  test("that is read-only under one file leaves no other file changed", async () => {
    const node = new TestNode({ files: { [APP_CONF]: "old", "/srv/b": "old" } });
    const before = diskOf(node);
    readOnly(node, "/srv");
    const files = [APP_CONF, "/srv/b"].map((path) => ({ path, content: "new" }));
    expect((await node.attempt({ files }))?.message).toContain(
      "/srv/b: EROFS: read-only file system. The node was restored.",
    );
    expect(diskOf(node)).toEqual(before);
  });

  test.each([
    ["read-only", (node) => readOnly(node, "/")],
    ["full", (node) => fillsUp(node, 10_000)],
  ])("that is %s fails the turn before anything is changed", async (_, spoil) => {
    const node = new TestNode();
    const before = diskOf(node);
    spoil(node);
    expect((await node.attempt(appConf("x")))?.message).toMatch(/(EROFS|ENOSPC).*Nothing was changed/);
    expect([diskOf(node), node.commands()]).toEqual([before, []]);
  });

  test("that fills up between two files has room kept for the way back", async () => {
    const node = new TestNode({ files: { [APP_CONF]: "large".repeat(200_000), "/srv/b": "old" } });
    const before = diskOf(node);
    fillsUp(node, 0, () => node.read(APP_CONF) === "new");
    const files = [APP_CONF, "/srv/b"].map((path) => ({ path, content: "new" }));
    expect((await node.attempt({ files }))?.message).toMatch(/\/srv\/b: ENOSPC.*The node was restored/);
    expect(diskOf(node)).toEqual(before);
  });

  test("that fills up during an action does not stop the journal", async () => {
    const node = new TestNode();
    fillsUp(node, 0, () => node.commands().length > 0);
    expect(await node.apply(appConf("x"))).toEqual([RESTART_APP]);
  });

  test("that stops taking the journal halts the change, which goes on when it is back", async () => {
    const node = new TestNode();
    let broken = true;
    readOnly(node, "/var", () => broken && node.read(APP_CONF) === "x");
    expect((await node.attempt(appConf("x")))?.result).toBe("Running");
    expect([node.status.blocked, node.commands()]).toEqual([`${STATE_FILE}: EROFS: read-only file system`, []]);
    broken = false;
    expect((await node.pass()).execution?.result).toBe("Succeeded");
    expect(node.commands()).toEqual([RESTART_APP]);
  });

  test.each([
    ["withdrawn", false],
    ["tried again first", true],
  ])("that refuses the way back does not make our files and keys the originals: %s", async (_, again) => {
    const node = new TestNode({ files: { [APP_CONF]: "theirs" } });
    const before = diskOf(node);
    let broken = true;
    for (const folder of ["/etc", "/home"]) readOnly(node, folder, () => broken && node.commands().length > 0);
    node.fail(RESTART_APP);
    const spec = { ...appConf("ours"), sshKeys: [{ user: "core", keys: [key("a")] }] };
    expect((await node.attempt(spec))?.message).toContain("NOT fully restored");
    broken = false;
    node.intercept(RESTART_APP, "");
    // The service never took the file, so it is still owed its restart.
    if (again) expect(await node.apply(spec)).toEqual([RESTART_APP]);
    await node.apply({});
    expect(diskOf(node)).toEqual(before);
  });
});

test("a lost copy of an original blocks its removal before any drain", async () => {
  const node = new TestNode({ files: { [APP_CONF]: "theirs" } });
  await node.apply(appConf("ours"));
  rmSync(node.path("/var/lib/kubegraft/contents"), { recursive: true });
  expect((await node.declare({})).blocked).toMatch(/copy of \/etc\/app\/app.conf is missing or damaged. Put that/);
});
