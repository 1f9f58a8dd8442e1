import { containersOf } from "../objects/pods.ts";
import { PLACEHOLDER_IMAGE } from "../project/runtime-settings.ts";
import type { ClusterTree } from "./cluster-tree.ts";
import type { Finding } from "./finding.ts";

/** Warns if the runtime's image is still the placeholder. Controller and agent share it, so they get one finding. */
export function runtimeImage(tree: ClusterTree): Finding[] {
  const unset = tree.entries.filter(({ object }) =>
    containersOf(object).some(({ image }) => image === PLACEHOLDER_IMAGE),
  );
  const { object } = unset.find((entry) => entry.object.kind === "Deployment") ?? unset[0] ?? {};
  if (object === undefined) return [];
  const verdict = {
    rule: "runtime-image",
    severity: "warning",
    message: `the runtime's image is still the placeholder ${PLACEHOLDER_IMAGE}, which cannot be pulled`,
    fix: "Run `kubegraft image --push REGISTRY/NAME`, or set `runtime.image`. Then render.",
  } as const;
  return [tree.finding(object, verdict, ["spec", "template", "spec", "containers", 0, "image"])];
}
