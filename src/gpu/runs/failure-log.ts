// Which pod's log explains a failure, and which record is kept.

import type { FailureLog } from "../../api/check-run.ts";
import type { Pod } from "../../kube/resources.ts";
import { disruptionOf, endOf, hasEnded, isRunning, nodeOf, relevantContainer } from "./pods.ts";
import { type RunAttempt, roleOf } from "./workload/attempt.ts";

export const TAIL_LINES = 800;
export const TAIL_BYTES = 32 * 1024;

/** Picks the pod whose log to keep after a time-out. A launcher is preferred, because MPI workers log only sshd. */
export function podToRead(attempt: RunAttempt, launchers: readonly Pod[], workers: readonly Pod[]): Pod | undefined {
  const best = (pods: readonly Pod[]): Pod | undefined => pods.find(isRunning) ?? pods.find(hasEnded);
  return (
    best(launchers.filter((pod) => attempt.has(pod) && !disruptionOf(pod))) ??
    best(workers.filter((pod) => attempt.has(pod)))
  );
}

/** Builds the failure log for a CheckRun's status. `log` is absent if it could not be opened. */
export function recordOf(pod: Pod, reason: string, log: string | undefined): FailureLog {
  return {
    pod: pod.metadata.name,
    node: nodeOf(pod),
    container: relevantContainer(pod)?.name ?? roleOf(pod) ?? "",
    exitCode: endOf(pod)?.exitCode ?? 0,
    reason,
    ...(log !== undefined && { tail: tailOf(log) }),
  };
}

/** Keeps the first failure, since later ones are often its effects. Only the first time-out with a log replaces it. */
export function keptRecord(earlier: FailureLog | undefined, next: FailureLog | undefined): FailureLog | undefined {
  const isReadTimeout = (record?: FailureLog): boolean => record?.reason === "Timeout" && record.tail !== undefined;
  return isReadTimeout(next) && !isReadTimeout(earlier) ? next : (earlier ?? next);
}

export function tailOf(log: string, most = TAIL_BYTES): string {
  const bytes = Buffer.from(log.slice(-most - 1)).subarray(-most);
  const firstWhole = bytes.findIndex((byte) => (byte & 0xc0) !== 0x80);
  const lines = bytes.toString("utf8", Math.max(firstWhole, 0)).split(/(?<=\n)/);
  return lines.slice(-TAIL_LINES).join("");
}
