import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { Disk } from "../../../../src/nodes/agent/host/disk.ts";
import { refusalOf } from "../../../../src/nodes/agent/host/guard.ts";
import { openHost } from "../../../../src/nodes/agent/host/host.ts";
import { launcherOf } from "../../../../src/nodes/agent/host/loader.ts";
import { readSettings } from "../../../../src/nodes/agent/settings.ts";
import { tempFolder } from "../../../support/folders.ts";
import { TestNode } from "./node.ts";

const hostOf = (env) => openHost(readSettings({ NODE_NAME: "node", ...env }));

describe("the guard", () => {
  const pod = {
    hostRoot: "node",
    ownRoot: "image",
    rootOfInit: "node",
    runsSystemd: true,
    inPod: true,
    standIns: false,
  };

  test("lets a node's pod through, and stand-ins on a temporary root", () => {
    expect(refusalOf(pod)).toBeUndefined();
    expect(refusalOf({ ...pod, hostRoot: "temporary", runsSystemd: false, standIns: true })).toBeUndefined();
  });

  test.each([
    ["a workstation's own root", { ownRoot: "node" }, "the agent itself runs in"],
    ["a workstation's own root with stand-ins", { ownRoot: "node", standIns: true }, "the agent itself runs in"],
    ["a pod without hostPID", { rootOfInit: "image" }, "not the root of process 1"],
    ["a pod without privilege", { rootOfInit: undefined }, "not the root of process 1"],
    ["a container that is no pod", { inPod: false }, "not in a pod"],
    ["a host without systemd", { runsSystemd: false }, "does not run systemd"],
    ["stand-ins on a real root", { standIns: true, rootOfInit: "image" }, "HOST_STAND_INS is set"],
    ["a missing mount", { hostRoot: undefined, rootOfInit: undefined }, "not a folder"],
  ])("refuses %s", (_, difference, reason) => {
    expect(refusalOf({ ...pod, ...difference })).toContain(reason);
  });

  test("refuses a temporary root without stand-ins, however like a node it looks", () => {
    const HOST_ROOT = tempFolder({ "run/systemd/system/a": "" });
    expect(() => hostOf({ HOST_ROOT, KUBERNETES_SERVICE_HOST: "127.0.0.1" })).toThrow("is not the root of process 1");
  });
});

test.each([
  [{ HOST_ROOT: "" }, "HOST_ROOT is not set"],
  [{ HOST_ROOT: "host" }, "must be an absolute path"],
  [{ NODE_NAME: "" }, "NODE_NAME is not set"],
  [{ DRIFT_INTERVAL: "0s" }, 'DRIFT_INTERVAL must be a duration from 100ms to 24h, not "0s"'],
  [{ SETTLE_TIME: "soon" }, "SETTLE_TIME must be a duration"],
])("the settings %j are refused", (env, message) => {
  expect(() => readSettings({ NODE_NAME: "node", HOST_ROOT: "/host", ...env })).toThrow(message);
});

test("a program gets its arguments as they are, and nothing of the pod's environment", async () => {
  const node = new TestNode();
  vi.stubEnv("POD_SECRET", "leaked");
  node.intercept("chcon a b $HOME;*", 'printf "[%s]" "$@" "$POD_SECRET"');
  expect(await hostOf(node.env).programs.run("chcon", "a b", "$HOME;*")).toBe("[a b][$HOME;*][]");
  await expect(hostOf(node.env).programs.run("absent")).rejects.toThrow("`absent` did not start");
  vi.unstubAllEnvs();
});

test("a host's program starts with the host's own loader and libraries, through its absolute links", () => {
  const root = tempFolder({ "usr/bin/script": "#!/bin/sh\n" });
  const libraries = execFileSync("ldd", ["/bin/cat"], { encoding: "utf8" }).match(/\/\S+/g) ?? [];
  const folder = "/usr/lib/some-architecture";
  mkdirSync(join(root, folder), { recursive: true });
  for (const library of libraries) {
    copyFileSync(library, join(root, folder, basename(library)));
    mkdirSync(join(root, dirname(library)), { recursive: true });
    symlinkSync(join(folder, basename(library)), join(root, library));
  }
  copyFileSync("/bin/cat", join(root, "usr/bin/cat"));

  const [program, ...args] = launcherOf(new Disk(root), "/usr/bin/cat");
  const maps = execFileSync(program, [...args, "/proc/self/maps"], { env: {}, encoding: "utf8" });
  const mapped = [...new Set(maps.match(/\/.*/g))];
  expect(mapped.length).toBeGreaterThan(2);
  expect(mapped.filter((path) => !path.startsWith(root))).toEqual([]);
  expect(() => launcherOf(new Disk(root), "/usr/bin/script")).toThrow("is not a 64-bit");
});
