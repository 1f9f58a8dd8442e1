// Reads the state of a check's pod from its metadata and status.

import type { V1ContainerStatus } from "@kubernetes/client-node";
import type { Json, Pod } from "../../kube/resources.ts";
import { type RunAttempt, roleOf } from "./workload/attempt.ts";

type ContainerStatus = Json<V1ContainerStatus>;

const INDEX_ANNOTATION = "batch.kubernetes.io/job-completion-index";

/** The kubelet's reasons for ending or refusing a pod through no fault of its program. */
const KUBELET_DISRUPTION = /^(Evicted|Preempting|Terminated|Shutdown|NodeShutdown|UnexpectedAdmissionError|OutOf.*)$/;

export function isLauncher(pod: Pod): boolean {
  return roleOf(pod) === "launcher";
}

export function indexOf(pod: Pod): number {
  return Number(pod.metadata.annotations?.[INDEX_ANNOTATION] ?? 0);
}

/** The pod whose log holds the attempt's results. */
export function leadOf(attempt: RunAttempt, pods: readonly Pod[]): Pod | undefined {
  return pods.find((pod) => attempt.has(pod) && (attempt.usesMpi ? isLauncher(pod) : indexOf(pod) === 0));
}

/** Returns the pod's host name as it appears in logs. */
export function hostOf(pod: Pod): string {
  return pod.spec?.hostNetwork ? nodeOf(pod) : (pod.spec?.hostname ?? pod.metadata.name);
}

export function nodeOf(pod: Pod): string {
  return pod.spec?.nodeName ?? "";
}

/** Returns the container whose state and log count: ours once it has started, or the init container that blocks it. */
export function relevantContainer(pod: Pod): ContainerStatus | undefined {
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const own = containerStatuses.find(({ name }) => name === roleOf(pod));
  // Ours is tested first, because an injected sidecar is an init container too, and gets killed at the end.
  if (own && began(own)) return own;
  return (
    initContainerStatuses.find(({ state }) => state?.terminated && state.terminated.exitCode !== 0) ??
    initContainerStatuses.findLast(({ state }) => state?.running) ??
    initContainerStatuses.find(({ state }) => state?.waiting) ??
    own
  );
}

export function endOf(pod: Pod): NonNullable<ContainerStatus["state"]>["terminated"] {
  return relevantContainer(pod)?.state?.terminated;
}

export function waitOf(pod: Pod): NonNullable<ContainerStatus["state"]>["waiting"] {
  return relevantContainer(pod)?.state?.waiting;
}

/** Whether the pod has got past its init containers. */
export function hasStarted(pod: Pod): boolean {
  const container = relevantContainer(pod);
  return container !== undefined && container.name === roleOf(pod) && began(container);
}

/** Returns when one of the pod's containers last started or ended, by its node's clock, or 0 if none has. */
export function progressedAt({ status }: Pod): number {
  const containers = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
  const times = containers.flatMap(({ state }) => state?.terminated?.finishedAt ?? state?.running?.startedAt ?? []);
  return Math.max(0, ...times.map(Date.parse));
}

export function isRunning(pod: Pod): boolean {
  return !hasEnded(pod) && relevantContainer(pod)?.state?.running !== undefined;
}

export function hasSucceeded(pod: Pod): boolean {
  return endOf(pod)?.exitCode === 0;
}

export function hasEnded(pod: Pod): boolean {
  return endOf(pod) !== undefined || pod.status?.phase === "Failed";
}

/** Whether the pod still occupies its GPUs. An injected sidecar can keep them after our container has ended. */
export function holdsGpus(pod: Pod): boolean {
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  return !hasEnded(pod) || [...initContainerStatuses, ...containerStatuses].some(({ state }) => state?.running);
}

/** Returns why the pod was evicted, preempted or deleted, if it was. */
export function disruptionOf({ metadata, status }: Pod): string | undefined {
  const target = status?.conditions?.find(({ type, status }) => type === "DisruptionTarget" && status === "True");
  if (target) return target.reason ?? target.type;
  if (KUBELET_DISRUPTION.test(status?.reason ?? "")) return status?.reason;
  return metadata.deletionTimestamp && "Deleted";
}

/** Returns the scheduler's message if it found no node for the pod. */
export function unschedulable({ spec, status }: Pod): string | undefined {
  const condition = status?.conditions?.find(({ type, status }) => type === "PodScheduled" && status === "False");
  return spec?.nodeName || !condition ? undefined : (condition.message ?? "");
}

function began({ state }: ContainerStatus): boolean {
  return state?.running !== undefined || state?.terminated !== undefined;
}
