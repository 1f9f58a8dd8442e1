// Reads the facts that GPU Feature Discovery, the device plugin and the kubelet publish on a Node.

import { GPU_RESOURCE } from "../../api/names.ts";
import type { Node } from "../../kube/resources.ts";

export function driverOf({ metadata: { labels = {} } }: Node): string | undefined {
  const older = ["major", "minor", "rev"].map((part) => labels[`nvidia.com/cuda.driver.${part}`]);
  return labels["nvidia.com/cuda.driver-version.full"] ?? (older.filter(Boolean).join(".") || undefined);
}

export function bootOf({ status }: Node): string | undefined {
  return status?.nodeInfo?.bootID || undefined;
}

export function installedGpus({ status }: Node): number {
  return Number(status?.capacity?.[GPU_RESOURCE] ?? 0);
}

export function allocatableGpus({ status }: Node): number {
  return Number(status?.allocatable?.[GPU_RESOURCE] ?? 0);
}

export function gpuLabel({ metadata }: Node, key: string): string | undefined {
  return metadata.labels?.[`${GPU_RESOURCE}.${key}`];
}

/**
 * Returns a key that is equal for nodes that can share a run. The GPU count is rounded up to a power of two, so that a
 * node that lost a GPU has the same key as its healthy twins.
 */
export function hardwareOf(node: Node): string {
  return `${gpuLabel(node, "product") ?? ""} ${2 ** Math.ceil(Math.log2(installedGpus(node)))}`;
}
