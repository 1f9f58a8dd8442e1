// What the suites of readiness.test.ts share. Each test keeps to nodes and objects that carry its own name.

import { CheckRun } from "../../../src/api/check-run.ts";
import { CONTROLLER, UNPROVEN_TAINT } from "../../../src/api/names.ts";
import { isFinished } from "../../../src/gpu/rules/finished.ts";
import type { FaultProxy } from "../../../testbed/cluster/fault-proxy.ts";
import { GpuFleet } from "../../../testbed/cluster/gpu-fleet.ts";
import type { RuntimeProcess } from "../../../testbed/cluster/runtime-process.ts";
import { startTestCluster, type TestCluster } from "../../support/cluster.ts";
import { TestProject } from "../../support/project.ts";
import { Pool, type Watched, watchFleet } from "./pool.ts";

export const ENV = { NODE_AGENT: "false" };

export let cluster: TestCluster;
export let fleet: GpuFleet;
export let proxy: FaultProxy;
export let leader: RuntimeProcess;
let watched: Watched;
let user: TestProject;

export async function startBed() {
  cluster = await startTestCluster();
  fleet = new GpuFleet(cluster.kubelets);
  proxy = await cluster.startProxy();
  leader = await cluster.runtime.startController({ env: ENV, through: proxy });
  watched = await watchFleet(cluster);
  user = new TestProject();
}

export const poolNamed = (name) => new Pool(name, cluster, fleet, watched);
export const gpu = (...args) => user.run("gpu", ...args, "--kubeconfig", cluster.kubeconfig);

/** A test's name is also that of its check, its run and, with an index, its nodes. */
export async function addNodes(name, count = 2) {
  const nodes = Array.from({ length: count }, (_, index) => `${name}-${index}`);
  await Promise.all(nodes.map((node) => fleet.addNode({ name: node, taints: [UNPROVEN_TAINT] })));
  return nodes;
}

export function start(name, check, nodes) {
  const scope = nodes.length > 1 ? "Group" : "Node";
  return cluster.client.create(CheckRun, { metadata: { name }, spec: { check: { name, scope, ...check }, nodes } });
}

export function statusWhen(name, holds) {
  const { runs } = watched;
  const context = () => JSON.stringify(runs.get(name)?.status);
  return cluster.until(() => holds(runs.get(name)) && runs.get(name).status, {
    what: `${name}: ${holds}`,
    context,
    seconds: 150,
  });
}

export const result = (name) => statusWhen(name, isFinished);
export const complete = (name, check, nodes) => start(name, check, nodes).then(() => result(name));
export const reasonIs = (name, reason) => statusWhen(name, ({ status }) => status?.reason === reason);

/**
 * Makes a run's current attempt look as if it began 20 minutes ago. A test sets a long time limit and calls this,
 * because a short limit could also hit a healthy attempt on a slow machine.
 */
export function age(name) {
  const runningSince = new Date(Date.now() - 20 * 60_000).toISOString();
  return cluster.client.patch(CheckRun, { name }, { status: { runningSince } }, { subresource: "status" });
}

export function play(name, containerName, program) {
  cluster.kubelets.run(
    (container) => container.name === containerName && container.pod.metadata.name.startsWith(`${name}-`),
    program,
  );
}

/** Holds the run's launchers until the returned function is called. */
export function hold(name) {
  let release = () => {};
  const released = new Promise((resolve) => {
    release = resolve;
  });
  play(name, "launcher", (container) => released.then(() => fleet.play(container)));
  return release;
}

/** Every Job that was ever created for the run, such as `1-worker`. */
export function jobsMade(name) {
  return cluster.audit
    .writes(CONTROLLER)
    .filter((write) => write.resource === "jobs" && write.status === 201 && write.name.startsWith(`${name}-`))
    .map((write) => write.name.split("-").slice(-2).join("-"));
}
