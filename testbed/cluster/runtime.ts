import { fileURLToPath } from "node:url";
import { AGENT, CONTROLLER, RUNTIME_NAMESPACE } from "../../src/api/names.ts";
import type { KubeObject } from "../../src/objects/object.ts";
import type { Cluster } from "./cluster.ts";
import type { FaultProxy } from "./fault-proxy.ts";
import { type LogLine, RuntimeProcess } from "./runtime-process.ts";

const BUNDLE = fileURLToPath(new URL("../../dist/runtime.mjs", import.meta.url));

export interface ProcessOptions {
  /** Added last, so it can override ours. */
  readonly env?: Readonly<Record<string, string>>;
  readonly through?: FaultProxy;
  /** Node's arguments before the role. Default: the built bundle. */
  readonly program?: readonly string[];
  readonly onLog?: (line: LogLine) => void;
}

/** The rendered runtime less its Deployment and DaemonSet, whose pods `Runtime` runs as processes. */
export function withoutWorkloads(objects: readonly KubeObject[]): KubeObject[] {
  return objects.filter(({ kind }) => kind !== "Deployment" && kind !== "DaemonSet");
}

/** Runs the built bundle under the rendered ServiceAccounts, which must be installed. It ends with the cluster. */
export class Runtime {
  /** All that were ever started, oldest first. */
  readonly processes: RuntimeProcess[] = [];
  readonly #cluster: Cluster;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  startController(options: ProcessOptions = {}): Promise<RuntimeProcess> {
    return this.#start("controller", CONTROLLER, undefined, options);
  }

  /** The node must exist. Give the agent a temporary root and stand-in commands in `env`. */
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
