import { runtimeObjects } from "../../src/constructs/runtime/objects.ts";
import { type Cluster, type ClusterOptions, startCluster } from "../../testbed/cluster/cluster.ts";
import { Runtime, withoutWorkloads } from "../../testbed/cluster/runtime.ts";
import { until } from "../../testbed/cluster/until.ts";

export interface TestCluster extends Cluster {
  readonly runtime: Runtime;
  /** Its failure shows every 403 that the runtime met, and what its processes last logged. */
  readonly until: typeof until;
}

/** A cluster with the rendered runtime installed, the agent's part included. Start one a file, and stop it in `afterAll`. */
export async function startTestCluster({ objects = [], ...options }: ClusterOptions = {}): Promise<TestCluster> {
  const installed = withoutWorkloads(runtimeObjects({ agent: true }));
  const cluster = await startCluster({ ...options, objects: [...installed, ...objects] });
  const runtime = new Runtime(cluster);
  const describe = (): string[] => [
    ...new Set(cluster.audit.forbidden().map(({ message }) => `403: ${message}`)),
    ...runtime.processes.map((process) => process.describe(runtime.processes.length > 4 ? 5 : 20)),
  ];
  return {
    ...cluster,
    runtime,
    until: (condition, settings) =>
      until(condition, { ...settings, context: () => [settings?.context?.() ?? "", ...describe()].join("\n") }),
  };
}
