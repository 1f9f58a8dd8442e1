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
  /** The Secrets, each as `namespace/name`, that an operator or a Job would create when it runs. */
  readonly operatorSecrets?: readonly string[];
  /** The statuses that operators would write. Argo CD's health scripts wait for them on some custom kinds. */
  readonly operatorStatuses?: readonly OperatorStatus[];
}

export interface StandIns {
  /** Every container run, in the order in which they started. The list only grows. */
  readonly runs: readonly Run[];
}

/** Starts the stand-ins for containers, for a cloud provider and for the operators that charts install. */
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
