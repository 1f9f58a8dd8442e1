import { pause } from "../../../src/kube/backoff.ts";
import type { Cluster } from "../../cluster/cluster.ts";
import { addressIngresses, addressLoadBalancers } from "./addresses.ts";
import { injectBundles, issueCertificates, readyIssuers } from "./certificates.ts";
import { containerProgram, type Run } from "./containers.ts";
import { createSecrets, type OperatorStatus, reportStatus } from "./operators.ts";
import { startResponder } from "./responder.ts";
import { provisionVolumes, reclaimVolumes } from "./volumes.ts";
import { type StandIn, World } from "./world.ts";

const SWEEP_MS = 200;

const STAND_INS: readonly StandIn[] = [
  addressLoadBalancers,
  addressIngresses,
  provisionVolumes,
  reclaimVolumes,
  readyIssuers,
  issueCertificates,
  injectBundles,
];

export interface StandInOptions {
  /** If false, a pod starts without its ConfigMaps and Secrets, and a Service answers with no ready pod. */
  readonly strict?: boolean;
  /** An operator or a Job creates these Secrets as it runs. Each is given as `namespace/name`. */
  readonly operatorSecrets?: readonly string[];
  /** Argo CD has health scripts for some custom kinds, which wait for an operator to report. */
  readonly operatorStatuses?: readonly OperatorStatus[];
}

export interface StandIns {
  /** The runs are in the order of their starts, and the list only grows. */
  readonly runs: readonly Run[];
}

/** Starts what stands in for containers, for a cloud and for the operators that charts install. */
export async function startStandIns(cluster: Cluster, options: StandInOptions): Promise<StandIns> {
  const { strict = true, operatorSecrets = [], operatorStatuses = [] } = options;
  const world = new World(cluster, strict);
  const runs: Run[] = [];
  cluster.kubelets.givesPodAddresses = true;
  cluster.kubelets.run(() => true, containerProgram(cluster.client, world, runs, strict));
  await startResponder(cluster, world);
  const operators = [createSecrets(operatorSecrets), ...operatorStatuses.map((each) => reportStatus(cluster, each))];
  for (const standIn of [...STAND_INS, ...operators]) void repeat(standIn, world, cluster.signal);
  return { runs };
}

async function repeat(standIn: StandIn, world: World, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    await Promise.allSettled(standIn(world));
    await pause(SWEEP_MS, signal);
  }
}
