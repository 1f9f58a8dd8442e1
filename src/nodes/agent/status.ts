import type { NodeState } from "../../api/node-state.ts";
import { abbreviate } from "../../base/text.ts";
import { type ConditionValue, conditionValue, withConditions } from "../../kube/conditions.ts";
import { clip } from "../../kube/format.ts";
import type { Assessment } from "./assess.ts";
import type { TurnOutcome } from "./state/format.ts";

export type AgentStatus = NonNullable<NodeState["status"]>;
export type TurnAnswer = NonNullable<AgentStatus["execution"]>;

const MESSAGE_CHARACTERS = 4096;
const DRIFT_CHARACTERS = 1024;
const MOST_DRIFT = 64;

export function answer(turn: string, result: TurnAnswer["result"], message: string): TurnAnswer {
  return { turn, result, message: clip(message, MESSAGE_CHARACTERS) };
}

export function answerOf({ turn, summary, failure }: TurnOutcome): TurnAnswer {
  if (!failure) return answer(turn, "Succeeded", summary);
  const back =
    failure.problems.length === 0
      ? "The node was restored."
      : `The node was NOT fully restored: ${failure.problems.join("; ")}.`;
  return answer(turn, "Failed", `${summary} failed: ${failure.cause}. ${back}`);
}

export function blockedStatus(status: AgentStatus | undefined, desiredRevision: string, blocked: string): AgentStatus {
  return { ...status, desiredRevision, plan: undefined, blocked: clip(blocked, MESSAGE_CHARACTERS) };
}

export function statusOf(
  earlier: AgentStatus | undefined,
  desiredRevision: string,
  { state, drift, work, blocked, waiting }: Assessment,
  execution: TurnAnswer | undefined,
): AgentStatus {
  // A failure that was undone stops counting once the change is no longer declared for the node.
  const withdrawn = !work && state.applied.revision === desiredRevision && !state.outcome?.failure?.problems.length;
  const conditions = { ...executionConditions(execution, withdrawn), Drifted: driftCondition(drift) };
  const needs = waiting
    ? lastKnownNeeds(earlier)
    : { desiredRevision, plan: work?.plan, blocked: blocked && clip(blocked, MESSAGE_CHARACTERS) };
  return {
    ...needs,
    appliedRevision: state.applied.revision,
    execution,
    drift: drift.length > 0 ? drift.slice(0, MOST_DRIFT).map((line) => clip(line, DRIFT_CHARACTERS)) : undefined,
    conditions: withConditions(earlier?.conditions, conditions, Date.now()),
  };
}

/**
 * Repeats the last reported needs while the policy is outdated, because the new revision without a plan would mean that
 * the node is up to date. A plan that has just been executed is not repeated.
 */
function lastKnownNeeds({ desiredRevision, plan, blocked, execution }: AgentStatus = {}): AgentStatus {
  return execution?.result === "Running" ? {} : { desiredRevision, plan, blocked };
}

function executionConditions(execution: TurnAnswer | undefined, withdrawn: boolean): Record<string, ConditionValue> {
  if (execution?.result !== "Succeeded" && execution?.result !== "Failed") return {};
  const { result, message = "" } = execution;
  const reason = result === "Failed" && withdrawn ? "Withdrawn" : result;
  return {
    ExecutionSucceeded: conditionValue(reason === "Succeeded", reason, message),
    ExecutionFailed: conditionValue(reason === "Failed", reason, message),
  };
}

function driftCondition(drift: readonly string[]): ConditionValue {
  if (drift.length > 0) return conditionValue(true, "Drifted", abbreviate(drift));
  return conditionValue(false, "AsApplied", "the node is as the agent left it");
}
