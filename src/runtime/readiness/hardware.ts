// What GPU Feature Discovery and the device plugin say of a node.

import { GPU_RESOURCE } from "../../api/names.ts";
import type { Node } from "../kube/resources.ts";

export function driverOf({ metadata: { labels = {} } }: Node): string | undefined {
  const older = ["major", "minor", "rev"].map((part) => labels[`nvidia.com/cuda.driver.${part}`]);
  return labels["nvidia.com/cuda.driver-version.full"] ?? (older.filter(Boolean).join(".") || undefined);
}

export function bootOf({ status }: Node): string | undefined {
  return status?.nodeInfo?.bootID || undefined;
}

/** Equal for nodes that can share a run. The count is rounded up, so that a node that lost a GPU meets its twins. */
export function hardwareOf({ metadata, status }: Node): string {
  const gpus = Number(status?.capacity?.[GPU_RESOURCE] ?? 0);
  return `${metadata.labels?.[`${GPU_RESOURCE}.product`] ?? ""} ${2 ** Math.ceil(Math.log2(gpus))}`;
}
