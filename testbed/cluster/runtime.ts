import { fileURLToPath } from "node:url";
import { AGENT, CONTROLLER, RUNTIME_NAMESPACE } from "../../src/api/names.ts";
import type { KubeObject } from "../../src/objects/object.ts";
import type { Cluster } from "./cluster.ts";
import type { FaultProxy } from "./fault-proxy.ts";
import { type LogLine, RuntimeProcess } from "./runtime-process.ts";

const BUNDLE = fileURLToPath(new URL("../../dist/runtime.mjs", import.meta.url));

export interface ProcessOptions {
  /** Extra environment variables, which override the testbed's own. */
  readonly env?: Readonly<Record<string, string>>;
  readonly through?: FaultProxy;
  /** The arguments for Node that come before the role. The default is the path of the built bundle. */
  readonly program?: readonly string[];
  readonly onLog?: (line: LogLine) => void;
}

/** Removes the Deployment and the DaemonSet from the runtime's objects, because `Runtime` runs them as processes. */
export function withoutWorkloads(objects: readonly KubeObject[]): KubeObject[] {
  return objects.filter(({ kind }) => kind !== "Deployment" && kind !== "DaemonSet");
}

/** Runs controllers and agents as processes that end with the cluster. Their ServiceAccounts must be installed. */
export class Runtime {
  /** Every process that was started, oldest first, including those that have ended. */
  readonly processes: RuntimeProcess[] = [];
  readonly #cluster: Cluster;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  startController(options: ProcessOptions = {}): Promise<RuntimeProcess> {
    return this.#start("controller", CONTROLLER, undefined, options);
  }

  /** Starts an agent for a node that must exist. Pass a temporary root and stand-in commands in `options.env`. */
  startAgent(node: string, options: ProcessOptions = {}): Promise<RuntimeProcess> {
    return this.#start("agent", AGENT, node, options);
  }

  async #start(
    role: string,
    account: string,
    node: string | undefined,
    options: ProcessOptions,
  ): Promise<RuntimeProcess> {
    const kubeconfig = await this.#cluster.kubeconfigFor(account, { node, through: options.through });
    const name = `${node ?? role}-${this.processes.length}`;
    const env = {
      KUBECONFIG: kubeconfig,
      POD_NAMESPACE: RUNTIME_NAMESPACE,
      POD_NAME: name,
      NODE_NAME: node,
      NODE_AGENT: "true",
      HEALTH_ADDRESS: "127.0.0.1:0",
      ...options.env,
    };
    const args = [...(options.program ?? [BUNDLE]), role];
    const started = new RuntimeProcess(this.#cluster.plane.workspace, name, args, env, options.onLog);
    this.processes.push(started);
    return started;
  }
}
