import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, it } from "vitest";
import { NodeConfig } from "../../../src/api/node-config.ts";
import { KubeClient } from "../../../src/kube/client.ts";
import { Connection } from "../../../src/kube/connection.ts";
import { DevLoop } from "../../support/dev-loop.ts";
import { tempFolder } from "../../support/folders.ts";

const loop = new DevLoop(tempFolder());
let client: KubeClient;
let kubeconfig: string;
let controller: number;

const started = () => [...loop.output.matchAll(/ (\S+) +running as process/g)].map(([, name]) => name);
const isAlive = (pid: number) => processes().some(([id, , state]) => id === `${pid}` && !state.startsWith("Z"));
const processes = () =>
  execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat="], { encoding: "utf8" })
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/ +/));
const descendants = (pid) =>
  processes().flatMap(([id, parent]) => (parent === `${pid}` ? [Number(id), ...descendants(id)] : []));

beforeAll(async () => {
  // Reading this as a kubeconfig would fail.
  loop.start(["--nodes", "2"], { KUBECONFIG: join(loop.root, "Makefile") });
  await loop.sees(/ watching /);
  expect(loop.output).not.toMatch(/^\S+ error /m);
  [, kubeconfig] = await loop.sees(/export KUBECONFIG=(\S+)/);
  client = new KubeClient(new Connection({ kubeconfig }));
});
beforeEach(() => loop.forget());
afterAll(() => loop.stop());

it("certifies its simulated GPU nodes under the sample policy", async () => {
  const readiness = async () =>
    (await client.request("GET", "/api/v1/nodes")).items.map(
      ({ metadata }) => metadata.labels["kubegraft.dev/gpu-readiness"],
    );
  await loop.until(async () => (await readiness()).includes("passed"));
  expect(await readiness()).toHaveLength(2);
});

it("restarts only the controller for its code, once for a burst of saves", async () => {
  for (const word of ["one", "two", "three"])
    loop.edit("src/runtime/controller.ts", /"loops started[^"]*"/, `"loops started ${word}"`);
  await loop.sees(/controller loops started three/);
  await loop.rests();
  expect(started()).toEqual(["controller"]);
  expect(loop.output).not.toMatch(/^\S+ (render|crd|samples) /m);
  controller = Number(/running as process (\d+)/.exec(loop.output)[1]);
});

it("shows a compile error, and keeps the last good build running", async () => {
  const good = loop.read("src/runtime/controller.ts");
  loop.write("src/runtime/controller.ts", `${good}\nconst = 1;\n`);
  await loop.sees(/Expected identifier[\s\S]*src\/runtime\/controller\.ts:\d+/);
  loop.write("src/runtime/controller.ts", `${good}\nexport type Count = Misspelt;\n`);
  await loop.sees(/controller\.ts\(\d+,\d+\): error TS\d+.*Misspelt/);
  expect(started()).toEqual([]);
  expect(isAlive(controller)).toBe(true);
  loop.write("src/runtime/controller.ts", good);
});

it("restarts only the agents for theirs", async () => {
  loop.edit("src/nodes/agent/index.ts", "  const settings =", '  log.info("a new agent");\n  const settings =');
  await loop.until(() => started().length === 2);
  await loop.rests();
  expect(started().sort()).toEqual(["gpu-1", "gpu-2"]);
  expect(loop.output).toMatch(/gpu-2 +a new agent/);
});

it("applies a changed sample, and deletes one that is gone", async () => {
  const onDisk = join(dirname(kubeconfig), "nodes/gpu-1/root/etc/kubegraft-sample/greeting");
  loop.edit("examples/samples/node-config.yaml", "Hello", "Good day");
  await loop.until(() => readFileSync(onDisk, "utf8") === "Good day\n");
  rmSync(join(loop.root, "examples/samples/node-config.yaml"));
  await loop.until(async () => (await client.list(NodeConfig)).length === 0);
  await loop.rests();
  expect(loop.output).toMatch(/samples +applied NodeConfig sample\n/);
  expect(loop.output).not.toMatch(/ render |running as/);
});

it("renders for a chart or its values, and applies only what changed", async () => {
  loop.edit("kubegraft.yaml", "replicas: 2", "replicas: 3");
  loop.edit("charts/main.ts", "size: 3", "size: 4");
  await loop.rests();
  const operator = await client.request("GET", "/apis/apps/v1/namespaces/widgets/deployments/widget-operator");
  const widget = await client.request("GET", "/apis/samples.example.com/v1/namespaces/workshop/widgets/first");
  expect([operator.spec.replicas, widget.spec.size]).toEqual([3, 4]);
  expect(loop.output.match(/ saved .*| platform .*|running as/g)).toEqual([
    expect.stringMatching(/charts\/main.ts, kubegraft.yaml$/),
    expect.stringMatching(/applied Deployment widgets\/widget-operator, Widget workshop\/first$/),
  ]);
});

it("was not set off by the files that it rendered, and leaves nothing after Ctrl-C in the middle of a build", async () => {
  const atRest = descendants(loop.child.pid);
  loop.write("src/objects/unused.ts", "export {};\n");
  const building = await loop.until(() => {
    const now = descendants(loop.child.pid);
    return now.length > atRest.length && now;
  });
  await loop.stop();
  expect(loop.output.match(/(?<= saved +)\S.*/g)).toEqual(["src/objects/unused.ts"]);
  expect(building).toContain(controller);
  await loop.until(() => !building.some(isAlive));
  expect(existsSync(dirname(kubeconfig))).toBe(false);
});
