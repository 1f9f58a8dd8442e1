import { chmodSync, chownSync, readdirSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { GRUB_DROP_IN } from "../../../../src/nodes/agent/host/kernel.ts";
import { keysIn, withKeys } from "../../../../src/nodes/agent/host/ssh.ts";
import { appConf, diskOf, key, RESTART_APP, TestNode, UNIT } from "./node.ts";

const VENDOR_UNIT = "/usr/lib/systemd/system/quiet.service";
const WANTS = "/etc/systemd/system/multi-user.target.wants";
const KEY_FILE = "/home/core/.ssh/authorized_keys";

describe("files", () => {
  test("a covered change restarts its service once, and removal takes our folders too", async () => {
    const node = new TestNode();
    const before = diskOf(node);
    const files = [
      { path: "/etc/app/a.conf", content: "é\r\n$(true)", mode: "4750" },
      { path: "/etc/app/deep/er/b 'x'.conf", content: "" },
    ];
    expect(await node.apply({ files })).toEqual([RESTART_APP]);
    expect(files.map(({ path }) => node.read(path))).toEqual(["é\r\n$(true)", ""]);
    expect(files.map(({ path }) => statSync(node.path(path)).mode & 0o7777)).toEqual([0o4750, 0o644]);
    expect(node.condition("ExecutionSucceeded")).toMatchObject({
      status: "True",
      message: "Restart:app.service for NodeConfig app",
    });
    expect(await node.apply({})).toEqual([RESTART_APP]);
    expect(diskOf(node)).toEqual(before);
  });

  test("the original's bytes, mode and owner come back after several versions, and no copy is kept", async () => {
    const node = new TestNode({ files: { "/etc/app/app.conf": "" } });
    const path = node.path("/etc/app/app.conf");
    writeFileSync(path, Buffer.from([0xff, 0, 0xfe]));
    chownSync(path, node.user.uid, node.user.gid);
    chmodSync(path, 0o640);
    const before = diskOf(node);
    await node.apply(appConf("one"));
    await node.apply(appConf("two"));
    expect(statSync(path)).toMatchObject(node.user);
    await node.apply({});
    expect(diskOf(node)).toEqual(before);
    expect(readdirSync(node.path("/var/lib/kubegraft"), { recursive: true }).sort()).toEqual([
      "contents",
      "state.json",
    ]);
  });

  test("a folder of ours stays while it holds another's file", async () => {
    const node = new TestNode();
    await node.apply(appConf("one"));
    node.write("/etc/app/theirs", "kept");
    await node.apply({});
    expect(readdirSync(node.path("/etc/app"))).toEqual(["theirs"]);
  });

  test("a file that is already as declared needs no turn, coming or going", async () => {
    const node = new TestNode({ files: { "/etc/uncovered": "same" } });
    for (const spec of [{ files: [{ path: "/etc/uncovered", content: "same" }] }, {}]) {
      const { plan, desiredRevision, appliedRevision } = await node.declare(spec);
      expect([plan, appliedRevision]).toEqual([undefined, desiredRevision]);
    }
    expect(node.read("/etc/uncovered")).toBe("same");
  });

  test("an edit that was made by hand first still gets its actions", async () => {
    const node = new TestNode();
    await node.apply(appConf("one"));
    node.write("/etc/app/app.conf", "two");
    expect(await node.apply(appConf("two"))).toEqual([RESTART_APP]);
  });

  test("adding a mirror needs no drain, and changing the node's own does", async () => {
    const path = "/etc/containerd/certs.d/docker.io/hosts.toml";
    const mirror = (name) => `[host."https://${name}.example.com"]\n`;
    const files = [{ path, content: mirror("a") }];
    expect((await new TestNode().declare({ files })).plan?.actions).toEqual(["None"]);
    const used = new TestNode({ files: { [path]: mirror("b") } });
    expect((await used.declare({ files })).plan?.actions).toEqual(["Drain"]);
  });

  test("under SELinux a replacement takes the old label before it is in place, and a new file the default", async () => {
    const node = new TestNode({ files: { "/sys/fs/selinux/enforce": "1", "/srv/old": "" } });
    const files = ["/srv/new", "/srv/old"].map((path) => ({ path, content: "x" }));
    expect(await node.apply({ files })).toEqual([
      "restorecon /srv/new",
      "chcon --no-dereference --reference=/srv/old /srv/.kubegraft.tmp",
    ]);
  });
});

describe("units", () => {
  test("a restarted unit gets the one reload that its plan shows, and is stopped on removal", async () => {
    const node = new TestNode();
    const before = diskOf(node);
    const units = [{ name: "app.service", content: UNIT, enabled: true, dropIns: [{ name: "a.conf", content: "x" }] }];
    expect((await node.declare({ units })).plan?.actions).toEqual(["DaemonReload", "Restart:app.service"]);
    expect(await node.apply({ units })).toEqual([
      "systemctl enable --no-reload app.service",
      "systemctl daemon-reload",
      RESTART_APP,
    ]);
    expect(node.read("/etc/systemd/system/app.service.d/a.conf")).toBe("x");
    expect(await node.apply({})).toEqual([
      "systemctl disable --no-reload app.service",
      "systemctl daemon-reload",
      "systemctl stop app.service",
    ]);
    expect(diskOf(node)).toEqual(before);
  });

  test("under None nothing reloads systemd, not even the hook of an init script", async () => {
    const node = new TestNode({ files: { [VENDOR_UNIT]: UNIT, "/etc/init.d/quiet": "" } });
    const units = [{ name: "quiet.service", enabled: true }];
    expect(await node.apply({ units })).toEqual(["systemctl enable --no-reload quiet.service"]);
    expect(await node.apply({})).toEqual(["systemctl disable --no-reload quiet.service"]);
  });

  test.each([{ enabled: false }, { enabled: true, content: `${UNIT}# ours\n` }])(
    "the node's own enabled unit comes back after %j",
    async (unit) => {
      const node = new TestNode({ files: { [VENDOR_UNIT]: UNIT } });
      symlinkSync(VENDOR_UNIT, node.path(`${WANTS}/quiet.service`));
      const before = diskOf(node);
      await node.apply({ units: [{ name: "quiet.service", ...unit }] });
      expect(diskOf(node)[`${WANTS}/quiet.service`]).not.toBe(before[`${WANTS}/quiet.service`]);
      await node.apply({});
      expect(diskOf(node)).toEqual(before);
    },
  );

  test("a masked unit that is given content is masked again on removal", async () => {
    const node = new TestNode();
    symlinkSync("/dev/null", node.path("/etc/systemd/system/app.service"));
    const before = diskOf(node);
    await node.apply({ units: [{ name: "app.service", content: UNIT, enabled: true }] });
    expect(await node.apply({})).toContain("systemctl stop app.service");
    expect(diskOf(node)).toEqual(before);
  });

  test("an instance is enabled from a template of the same change", async () => {
    const units = [
      { name: "quiet@.service", content: UNIT },
      { name: "quiet@0.service", enabled: true },
    ];
    expect(await new TestNode().apply({ units })).toEqual(["systemctl enable --no-reload quiet@0.service"]);
  });

  test("enabling a unit that the node lacks is refused before any drain", async () => {
    const { blocked, plan } = await new TestNode().declare({ units: [{ name: "typo.service", enabled: true }] });
    expect([blocked, plan]).toEqual(["typo.service cannot be enabled: it is not found on the node", undefined]);
  });
});

describe("SSH keys", () => {
  const keys = (...names) => ({ sshKeys: [{ user: "core", keys: names.map(key) }] });

  test("a new key file is the user's and private, and goes with our last key", async () => {
    const node = new TestNode();
    const before = diskOf(node);
    expect(await node.apply(keys("a"))).toEqual([]);
    expect(statSync(node.path(KEY_FILE))).toMatchObject({ ...node.user, mode: 0o100600 });
    expect(statSync(node.path("/home/core/.ssh"))).toMatchObject({ ...node.user, mode: 0o40700 });
    await node.apply({});
    expect(diskOf(node)).toEqual(before);
  });

  test("others' keys stay, whether placed before us, after us, or declared by us as well", async () => {
    const theirs = `# mine\r\n${key("early")}\r\n${key("shared")}`;
    const node = new TestNode({ files: { [KEY_FILE]: theirs } });
    await node.apply(keys("a", "shared"));
    node.write(KEY_FILE, `${node.read(KEY_FILE)}${key("late")}\n`);
    await node.apply(keys("b", "shared"));
    expect(node.read(KEY_FILE)).toBe(`${theirs}\n${key("late")}\n${key("b")}\n`);
    await node.apply({});
    expect(node.read(KEY_FILE)).toBe(`${theirs}\n${key("late")}\n`);
  });

  test("keys are taken from an account that was deleted, and refused for one that is not there", async () => {
    const node = new TestNode();
    await node.apply(keys("a"));
    node.write("/etc/passwd", "");
    expect((await node.declare(keys("b"))).blocked).toBe("the node has no user core to give SSH keys to");
    await node.apply({});
    expect(node.read(KEY_FILE)).toBeUndefined();
  });

  test("adding a key twice adds it once, and removing it leaves any other bytes as they were", () => {
    fc.assert(
      fc.property(fc.uint8Array(), (bytes) => {
        const theirs = Buffer.from([...bytes, 0x0a]);
        const added = withKeys(withKeys(theirs, [], [key("a")]), [], [key("a")]);
        expect(keysIn(added).filter((line) => line === key("a"))).toHaveLength(1);
        expect(withKeys(added, [key("a")], [])).toEqual(theirs);
      }),
      { seed: 1 },
    );
  });
});

describe.each(["grub", "grubby"] as const)("kernel arguments by %s", (bootLoader) => {
  const base = "BOOT_IMAGE=/vmlinuz root=/dev/vda ro console=tty0";

  test("are added, changed and removed with one reboot each, and the node's own stay", async () => {
    const node = new TestNode({ bootLoader });
    const before = diskOf(node);
    const pages = "hugepagesz=1G hugepages=4 hugepagesz=2M hugepages=4";
    for (const args of [`console=ttyS0 ${pages}`, "console=ttyS1 iommu=pt", ""]) {
      const commands = await node.apply({ kernelArguments: args.split(" ").filter(Boolean) });
      expect(commands).toEqual([expect.stringMatching(/^(update-grub|grubby)/), "systemctl reboot"]);
      expect(node.read("/proc/cmdline")?.trim()).toBe(`${base} ${args}`.trim());
    }
    expect(diskOf(node)).toEqual(before);
  });

  test("that the kernel already has need no reboot", async () => {
    const { plan, blocked } = await new TestNode({ bootLoader }).declare({ kernelArguments: ["ro"] });
    expect([plan, blocked]).toEqual([undefined, undefined]);
  });

  test("that the kernel has, but overrides with a later value, are made to win", async () => {
    const node = new TestNode({ bootLoader });
    node.write("/etc/default/grub.d/50-cloud.cfg", 'GRUB_CMDLINE_LINUX_DEFAULT="iommu=pt iommu=off"\n');
    node.write("/boot/arguments", "root=/dev/vda ro console=tty0 iommu=pt iommu=off\n");
    node.boot();
    await node.apply({ kernelArguments: ["iommu=pt"] });
    expect(node.read("/proc/cmdline")).toMatch(/iommu=off iommu=pt\n$/);
  });

  test("that a later value overrides are drift, or a failure if that is so from the first boot", async () => {
    const node = new TestNode({ bootLoader });
    const override = () => node.write("/proc/cmdline", `${base} nvme_core.io_timeout=1 nvme-core.io-timeout=2`);
    const spec = { kernelArguments: ["nvme_core.io_timeout=1"] };
    const said = "nvme_core.io_timeout=1 (overridden by nvme-core.io-timeout=2)";
    await node.apply(spec);
    override();
    expect((await node.pass()).drift).toEqual([`the running kernel lacks ${said}`]);

    node.reboots = () => node.boot() && override();
    const message = (await node.attempt({ kernelArguments: [...spec.kernelArguments, "ro"] }))?.message;
    expect(message).toContain(`the kernel booted without ${said}`);
  });

  test("that the booted kernel lacks fail, and the boot loader is put back", async () => {
    const node = new TestNode({ bootLoader });
    const before = diskOf(node);
    node.reboots = () => {
      node.boot();
      node.write("/proc/cmdline", base);
    };
    expect((await node.attempt({ kernelArguments: ["iommu=pt"] }))?.message).toBe(
      "Reboot for NodeConfig app failed: the kernel booted without iommu=pt. The node was restored.",
    );
    expect(diskOf(node)).toEqual(before);
  });

  test("that the booted kernel still has after their removal fail", async () => {
    const node = new TestNode({ bootLoader });
    await node.apply({ kernelArguments: ["iommu=pt"] });
    node.reboots = () => {
      node.boot();
      node.write("/proc/cmdline", `${base} iommu=pt`);
    };
    expect((await node.attempt({}))?.message).toContain("the kernel still booted with iommu=pt");
  });
});

test("a kernel argument that is shell never reaches GRUB's file, whatever admission let through", async () => {
  const node = new TestNode();
  expect((await node.declare({ kernelArguments: ["a=$(true)"] })).blocked).toContain("cannot be passed safely");
  expect(node.read(GRUB_DROP_IN)).toBeUndefined();
});

test("kernel arguments without a known boot loader are refused, not rebooted for", async () => {
  const { blocked } = await new TestNode({ bootLoader: "none" }).declare({ kernelArguments: ["iommu=pt"] });
  expect(blocked).toContain("need grubby or update-grub");
});
