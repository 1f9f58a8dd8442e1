// What GPU Feature Discovery and the device plugin say of a node.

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

/** Equal for nodes that can share a run. The count is rounded up, so that a node that lost a GPU meets its twins. */
export function hardwareOf(node: Node): string {
  return `${gpuLabel(node, "product") ?? ""} ${2 ** Math.ceil(Math.log2(installedGpus(node)))}`;
}
