import {
  type GpuReadinessPolicy,
  PROVEN_CONDITION,
  type ReadinessPolicyStatus,
} from "../../../api/gpu-readiness-policy.ts";
import { type NodeRecord, READINESS } from "../../../api/node-readiness.ts";
import { abbreviate, plural } from "../../../base/text.ts";
import { type ConditionUpdate, withConditions } from "../../../kube/conditions.ts";

export interface Census {
  /** The records by node name. A node that has only just joined the policy has none yet. */
  readonly records: ReadonlyMap<string, NodeRecord | undefined>;
  /** The nodes that this policy selects but an older policy manages. */
  readonly ceded: readonly string[];
}

export function policyStatus(
  { metadata, spec, status }: GpuReadinessPolicy,
  { records, ceded }: Census,
  now: number,
): ReadinessPolicyStatus {
  const where = (holds: (record: Partial<NodeRecord>) => unknown): string[] =>
    [...records].flatMap(([name, record]) => (holds(record ?? { state: "pending" }) ? name : [])).sort();
  const unproven = where(({ state }) => state !== "passed" && state !== "released");
  const spared = spec.mode === "Enforce" ? where(({ state, held }) => state === "failed" && !held) : [];
  const overdue = where(({ overdue }) => overdue);

  const updates = [
    readiness(records.size, unproven),
    warning("QuarantineFull", "FailedNodesInService", "Failed, and left in service by maxQuarantined", spared),
    warning("Overdue", "NodesUnavailable", `Due for longer than ${spec.overdueAfter}`, overdue),
    warning("Overlapping", "OlderPolicy", "Selected, but looked after by an older policy", [...ceded].sort()),
  ].map((update) => ({ ...update, observedGeneration: metadata.generation }));
  return {
    nodes: records.size,
    ...Object.fromEntries(READINESS.map((each) => [each, where(({ state }) => state === each).length])),
    tainted: where(({ held }) => held).length,
    quarantined: where(({ state, held }) => state === "failed" && held).length,
    overdue: overdue.length,
    conditions: withConditions(status?.conditions, updates, now),
  };
}

/** Returns the `Proven` condition. It is true for a policy without nodes, because a pool may have scaled to zero. */
function readiness(nodes: number, unproven: readonly string[]): ConditionUpdate {
  const type = PROVEN_CONDITION;
  if (unproven.length > 0)
    return { type, status: "False", reason: "NodesUnproven", message: `Not proven: ${abbreviate(unproven)}.` };
  if (nodes === 0) return { type, status: "True", reason: "NoNodes", message: "It looks after no node." };
  return { type, status: "True", reason: "NodesProven", message: `${plural(nodes, "node")} passed or released.` };
}

function warning(type: string, reason: string, what: string, nodes: readonly string[]): ConditionUpdate {
  return nodes.length > 0
    ? { type, status: "True", reason, message: `${what}: ${abbreviate(nodes)}.` }
    : { type, status: "False", reason: "None", message: "" };
}
