import type { CheckRun } from "../../api/check-run.ts";
import { controllerOf } from "../../kube/owners.ts";
import type { Job, Pod } from "../../kube/resources.ts";
import { isFinished } from "../rules/finished.ts";
import { holdsGpus } from "./pods.ts";
import { attemptOf } from "./workload/attempt.ts";

/**
 * Returns the Jobs that can be deleted, because their attempt's result is stored. The Job that the failure log came
 * from is kept if it holds no GPUs, so that `kubectl logs` can show more than the tail.
 */
export function spentJobs(run: Pick<CheckRun, "status">, jobs: readonly Job[], pods: readonly Pod[]): Job[] {
  const { attempts = 1, failureLog } = run.status ?? {};
  const isEvidence = ({ metadata }: Job): boolean => {
    const own = pods.filter((pod) => controllerOf(pod)?.uid === metadata.uid);
    return own.some((pod) => pod.metadata.name === failureLog?.pod) && !own.some(holdsGpus);
  };
  return jobs.filter((job) => (isFinished(run) || attemptOf(job) < attempts) && !isEvidence(job));
}
