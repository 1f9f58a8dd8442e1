import { GpuReadinessPolicy } from "../../../src/api/gpu-readiness-policy.ts";
import type { SpecOf } from "../../../src/api/kind.ts";
import { runtimeObjects } from "../../../src/constructs/runtime/objects.ts";
import { objectOf } from "../../../testbed/cluster/apply.ts";
import { type Cluster, startCluster } from "../../../testbed/cluster/cluster.ts";
import { GpuFleet } from "../../../testbed/cluster/gpu-fleet.ts";
import { Runtime, withoutWorkloads } from "../../../testbed/cluster/runtime.ts";
import type { RuntimeProcess } from "../../../testbed/cluster/runtime-process.ts";
import { until } from "../../../testbed/cluster/until.ts";

export const POLICY = "bench";

export interface Bed {
  readonly cluster: Cluster;
  readonly gpus: GpuFleet;
  /** Applies a policy for every GPU node, then starts the built controller with its rendered RBAC. */
  start(policy: Omit<SpecOf<typeof GpuReadinessPolicy>, "nodeSelector">): Promise<RuntimeProcess>;
  /** Polls a condition, with a time limit that is long enough for a whole fleet on two cores. */
  until: typeof until;
}

/** A figure, and whether it meets its target. */
export type Row = readonly [what: string, found: string | number, target?: string, met?: boolean];

/** Runs `measure` on a real control plane with simulated GPU nodes, prints its rows, and exits with 1 on a miss. */
export async function benchmark(title: string, measure: (bed: Bed) => Promise<Row[]>): Promise<void> {
  const cluster = await startCluster({ objects: withoutWorkloads(runtimeObjects({ agent: false })) });
  const runtime = new Runtime(cluster);
  const context = (): string => runtime.processes.map((each) => each.describe()).join("\n");
  try {
    const rows = await measure({
      cluster,
      gpus: new GpuFleet(cluster.kubelets),
      until: (condition, options) => until(condition, { seconds: 3600, context, ...options }),
      start: async (policy) => {
        const spec = { nodeSelector: { matchLabels: { "nvidia.com/gpu.present": "true" } }, ...policy };
        await cluster.apply([objectOf(GpuReadinessPolicy, POLICY, spec)]);
        return runtime.startController({ env: { NODE_AGENT: "false" } });
      },
    });
    console.log(`| ${title} | Found | Target | Met |\n|---|---|---|---|`);
    for (const [what, found, target = "", met] of rows)
      console.log(`| ${what} | ${found} | ${target} | ${met === undefined ? "" : met ? "yes" : "NO"} |`);
    if (rows.some(([, , , met]) => met === false)) process.exitCode = 1;
  } finally {
    await cluster.stop();
  }
}
