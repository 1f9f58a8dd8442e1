import { writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { RUNTIME_NAMESPACE } from "../../src/api/names.ts";
import { messageOf } from "../../src/base/errors.ts";
import { KubeClient } from "../../src/kube/client.ts";
import { Connection } from "../../src/kube/connection.ts";
import { isCrd } from "../../src/objects/crds.ts";
import { ServerGroup } from "../../src/system/control-plane/workspace.ts";
import { type Cluster, startCluster } from "../../testbed/cluster/cluster.ts";
import { GpuFleet } from "../../testbed/cluster/gpu-fleet.ts";
import { StandInHost } from "../../testbed/cluster/host-root.ts";
import { Runtime } from "../../testbed/cluster/runtime.ts";
import { RuntimeProcess } from "../../testbed/cluster/runtime-process.ts";
import type { Role } from "./bundle.ts";
import { renderedObjects } from "./checkout.ts";
import { Slot } from "./processes.ts";
import { report } from "./report.ts";

/** The samples select only nodes with this label, so they leave the real nodes of a named cluster alone. */
const SIMULATED = { "kubegraft.dev/simulated": "true" };

/** The cluster that the dev loop works on. */
export interface Target {
  readonly client: KubeClient;
  /** A private temporary folder, which is removed when this process ends. */
  readonly folder: string;
  readonly slots: Readonly<Record<Role, readonly Slot[]>>;
  /** The text that tells the developer how to reach the cluster. */
  readonly directions: string;
}

/** Starts a control plane on loopback. The runtime has its rendered RBAC, and each agent has a folder as its root. */
export async function localTarget(nodeCount: number): Promise<Target> {
  const cluster = await startCluster({ objects: renderedObjects().filter(isCrd) });
  const runtime = new Runtime(cluster);
  const { folder } = cluster.plane.workspace;
  const nodes = Array.from({ length: nodeCount }, (_, index) => `gpu-${index + 1}`);
  const fleet = new GpuFleet(cluster.kubelets);
  for (const name of nodes) await fleet.addNode({ name, labels: SIMULATED });
  return {
    client: cluster.client,
    folder,
    slots: {
      controller: [new Slot("controller", (program, onLog) => runtime.startController({ program: [program], onLog }))],
      agent: nodes.map((node) => agentOn(node, cluster, runtime)),
    },
    directions: `export KUBECONFIG=${cluster.kubeconfig}\nThe nodes' disks are in ${join(folder, "nodes")}`,
  };
}

function agentOn(node: string, { plane, kubelets }: Cluster, runtime: Runtime): Slot {
  const host = new StandInHost(join(plane.workspace.folder, "nodes", node));
  const slot = new Slot(node, (program, onLog) =>
    runtime.startAgent(node, { program: [program], env: host.env, onLog }),
  );
  const boot = (): Promise<void> => kubelets.reboot(node, { bootId: host.boot() });
  host.onReboot(() => slot.restart(undefined, boot).catch((error) => report("error", messageOf(error))));
  return slot;
}

/** Uses an existing cluster. The controller runs locally with the context's credentials, and no agent runs. */
export function namedTarget(context: string): Target {
  const connection = new Connection({ context });
  const workspace = new ServerGroup();
  // The first file in KUBECONFIG sets the context, so no credentials are copied and `use-context` cannot change it.
  const choice = join(workspace.folder, "context.kubeconfig");
  writeFileSync(
    choice,
    JSON.stringify({
      apiVersion: "v1",
      kind: "Config",
      "current-context": context,
      clusters: [],
      users: [],
      contexts: [],
    }),
  );
  const env = {
    ...process.env,
    KUBECONFIG: [choice, process.env.KUBECONFIG || join(homedir(), ".kube", "config")].join(delimiter),
    POD_NAMESPACE: RUNTIME_NAMESPACE,
    NODE_AGENT: "true",
    HEALTH_ADDRESS: "127.0.0.1:0",
  };
  const controller = new Slot(
    "controller",
    async (program, onLog) => new RuntimeProcess(workspace, "controller", [program, "controller"], env, onLog),
  );
  return {
    client: new KubeClient(connection),
    folder: workspace.folder,
    slots: { controller: [controller], agent: [] },
    directions: `The context ${context}, at ${connection.server}`,
  };
}
