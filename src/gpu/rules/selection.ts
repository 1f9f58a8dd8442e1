import type { GpuReadinessPolicy, Isolation } from "../../api/gpu-readiness-policy.ts";
import type { Labels, Stored } from "../../api/resource.ts";
import { compareText } from "../../base/text.ts";
import { selects } from "../../kube/selector.ts";

/** Returns the policies that select a node, oldest first. The first one manages the node. */
export function policiesSelecting(policies: readonly GpuReadinessPolicy[], labels?: Labels): GpuReadinessPolicy[] {
  return policies
    .filter(({ metadata, spec }) => !metadata.deletionTimestamp && selects(spec.nodeSelector, labels))
    .sort(
      ({ metadata: a }, { metadata: b }) =>
        compareText(a.creationTimestamp, b.creationTimestamp) || compareText(a.name, b.name),
    );
}

/** Returns a node's topology group, such as its rack. All nodes without the topology label form one group. */
export function groupOf(node: Stored | undefined, { topologyKey }: Isolation): string {
  return (topologyKey && node?.metadata.labels?.[topologyKey]) || "(none)";
}
