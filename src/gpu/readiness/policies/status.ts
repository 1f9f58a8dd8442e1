import {
  type GpuReadinessPolicy,
  PROVEN_CONDITION,
  type ReadinessPolicyStatus,
} from "../../../api/gpu-readiness-policy.ts";
import { type NodeRecord, READINESS } from "../../../api/node-readiness.ts";
import { abbreviate, plural } from "../../../base/text.ts";
import { type ConditionValue, conditionValue, withConditions } from "../../../kube/conditions.ts";

/**
 * `records` is by node name; a node that has only just joined the policy has none yet. `ceded` lists the nodes that
 * this policy selects but an older policy manages.
 */
export function policyStatus(
  { metadata, spec, status }: GpuReadinessPolicy,
  records: ReadonlyMap<string, NodeRecord | undefined>,
  ceded: readonly string[],
  now: number,
): ReadinessPolicyStatus {
  const where = (holds: (record: Partial<NodeRecord>) => unknown): string[] =>
    [...records].flatMap(([name, record]) => (holds(record ?? { state: "pending" }) ? name : [])).sort();
  const unproven = where(({ state }) => state !== "passed" && state !== "released");
  const spared = spec.mode === "Enforce" ? where(({ state, held }) => state === "failed" && !held) : [];
  const overdue = where(({ overdue }) => overdue);

  const conditions = {
    [PROVEN_CONDITION]: proven(records.size, unproven),
    QuarantineFull: warning("FailedNodesInService", "Failed, and left in service by maxQuarantined", spared),
    Overdue: warning("NodesUnavailable", `Due for longer than ${spec.overdueAfter}`, overdue),
    Overlapping: warning("OlderPolicy", "Selected, but looked after by an older policy", [...ceded].sort()),
  };
  return {
    nodes: records.size,
    ...Object.fromEntries(READINESS.map((each) => [each, where(({ state }) => state === each).length])),
    tainted: where(({ held }) => held).length,
    quarantined: where(({ state, held }) => state === "failed" && held).length,
    overdue: overdue.length,
    conditions: withConditions(status?.conditions, conditions, now, metadata.generation),
  };
}

/** Returns the `Proven` condition. It is true for a policy without nodes, because a pool may have scaled to zero. */
function proven(nodes: number, unproven: readonly string[]): ConditionValue {
  if (unproven.length > 0) return conditionValue(false, "NodesUnproven", `Not proven: ${abbreviate(unproven)}.`);
  if (nodes === 0) return conditionValue(true, "NoNodes", "It looks after no node.");
  return conditionValue(true, "NodesProven", `${plural(nodes, "node")} passed or released.`);
}

function warning(reason: string, what: string, nodes: readonly string[]): ConditionValue {
  if (nodes.length === 0) return conditionValue(false, "None", "");
  return conditionValue(true, reason, `${what}: ${abbreviate(nodes)}.`);
}
