import type { Condition } from "../../api/conditions.ts";
import type { NodeConfig } from "../../api/node-config.ts";
import type { NodeDisruptionPolicy } from "../../api/node-disruption-policy.ts";
import { abbreviate, plural } from "../../base/text.ts";
import { withConditions } from "../../kube/conditions.ts";
import { describeConflict } from "../rules/conflicts.ts";
import { effectivePolicy } from "../rules/policy.ts";
import { problemsOf } from "../rules/validate.ts";
import { isUnavailable, type RolloutMember } from "./member.ts";
import { type ConditionValue, conditionValue, failuresOf, isUpdated, progressOf, type Rollout } from "./progress.ts";

export function policyStatus(policy: NodeDisruptionPolicy, rollout: Rollout): NodeDisruptionPolicy["status"] {
  const { members } = rollout;
  const problems = problemsOf(policy.spec);
  const valid =
    problems.length === 0
      ? conditionValue(true, "Valid", "the policy is in effect")
      : conditionValue(false, "InvalidPolicy", problems.join("; "));
  const behind = members.filter((member) => !isUpdated(member));
  return {
    observedGeneration: policy.metadata.generation,
    effective: problems.length === 0 ? effectivePolicy(policy.spec) : (policy.status?.effective ?? effectivePolicy()),
    rollout: {
      nodes: members.length,
      updated: members.length - behind.length,
      updating: members.filter(({ turn }) => turn).length,
      unavailable: members.filter(isUnavailable).length,
    },
    conditions: conditionsOf(policy, {
      // `Ready` only means that the spec is valid. Packages that depend on the policy wait for it, so if it covered the
      // nodes, a halted rollout would block its own fix.
      Ready: valid,
      Progressing: progressOf(behind, rollout),
      ExecutionFailed: failuresOf(members),
    }),
  };
}

export function configStatus(config: NodeConfig, rollout: Rollout): NodeConfig["status"] {
  const { name, generation } = config.metadata;
  const selected = rollout.members.filter(({ target }) => target.configs.includes(name));
  const behind = selected.filter((member) => !hasInEffect(member, name));
  const all = [...new Set(selected.map(({ target }) => target))].flatMap(({ conflicts }) => conflicts);
  const conflicts = [...new Set(all.filter(({ configs }) => configs.includes(name)).map(describeConflict))];
  const conflict = conditionValue(
    conflicts.length > 0,
    conflicts[0] ? "Conflict" : "NoConflict",
    abbreviate(conflicts),
  );
  const ready =
    behind.length === 0
      ? conditionValue(true, selected[0] ? "Applied" : "NoNodes", `in effect on ${plural(selected.length, "node")}`)
      : { ...(conflicts[0] ? conflict : progressOf(behind, rollout)), status: "False" as const };
  return {
    observedGeneration: generation,
    nodes: selected.length,
    updated: selected.length - behind.length,
    conditions: conditionsOf(config, {
      Ready: ready,
      Conflict: conflict,
      ExecutionFailed: failuresOf(rollout.members.filter(({ turn }) => turn?.configs.includes(name))),
    }),
  };
}

/** Whether this config is in effect on the node, even if other configs still have work there. */
function hasInEffect({ updateState, turn }: RolloutMember, config: string): boolean {
  if (turn?.configs.includes(config)) return false;
  return updateState.is === "updated" || (updateState.is === "pending" && !updateState.plan.configs.includes(config));
}

function conditionsOf(
  { metadata, status }: NodeConfig | NodeDisruptionPolicy,
  values: Record<string, ConditionValue>,
): Condition[] {
  const updates = Object.entries(values).map(([type, value]) => ({
    type,
    ...value,
    observedGeneration: metadata.generation,
  }));
  return withConditions(status?.conditions, updates);
}
