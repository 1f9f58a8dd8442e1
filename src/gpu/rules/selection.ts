import type { GpuReadinessPolicy, Isolation } from "../../api/gpu-readiness-policy.ts";
import type { Labels, Stored } from "../../api/resource.ts";
import { selects } from "../../api/selector.ts";
import { compareText } from "../../base/text.ts";

/** The policies that select a node. The first looks after it. */
export function policiesSelecting(policies: readonly GpuReadinessPolicy[], labels?: Labels): GpuReadinessPolicy[] {
  return policies
    .filter(({ metadata, spec }) => !metadata.deletionTimestamp && selects(spec.nodeSelector, labels))
    .sort(
      ({ metadata: a }, { metadata: b }) =>
        compareText(a.creationTimestamp, b.creationTimestamp) || compareText(a.name, b.name),
    );
}

/** Nodes without the label make one group. */
export function groupOf(node: Stored | undefined, { topologyKey }: Isolation): string {
  return (topologyKey && node?.metadata.labels?.[topologyKey]) || "(none)";
}
