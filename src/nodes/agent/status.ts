import type { NodeState } from "../../api/node-state.ts";
import { abbreviate } from "../../base/text.ts";
import { type Said, withCondition } from "../../kube/conditions.ts";
import { clip } from "../../kube/format.ts";
import type { Assessment } from "./assess.ts";
import type { Outcome } from "./state/format.ts";

export type Status = NonNullable<NodeState["status"]>;
export type Answer = NonNullable<Status["execution"]>;

const MESSAGE_CHARACTERS = 4096;
const DRIFT_CHARACTERS = 1024;
const MOST_DRIFT = 64;

export function answer(turn: string, result: Answer["result"], message: string): Answer {
  return { turn, result, message: clip(message, MESSAGE_CHARACTERS) };
}

export function answerOf({ turn, summary, failure }: Outcome): Answer {
  if (!failure) return answer(turn, "Succeeded", summary);
  const back =
    failure.problems.length === 0
      ? "The node was restored."
      : `The node was NOT fully restored: ${failure.problems.join("; ")}.`;
  return answer(turn, "Failed", `${summary} failed: ${failure.cause}. ${back}`);
}

export function blockedStatus(status: Status | undefined, desiredRevision: string, blocked: string): Status {
  return { ...status, desiredRevision, plan: undefined, blocked: clip(blocked, MESSAGE_CHARACTERS) };
}

export function statusOf(
  earlier: Status | undefined,
  desiredRevision: string,
  { state, drift, work, blocked, waiting }: Assessment,
  execution: Answer | undefined,
): Status {
  // A failure that was undone stops mattering once the node is no longer asked for that change.
  const withdrawn = !work && state.applied.revision === desiredRevision && !state.outcome?.failure?.problems.length;
  const conditions = [...executionConditions(execution, withdrawn), driftCondition(drift)];
  const needs = waiting
    ? lastKnownNeeds(earlier)
    : { desiredRevision, plan: work?.plan, blocked: blocked && clip(blocked, MESSAGE_CHARACTERS) };
  return {
    ...needs,
    appliedRevision: state.applied.revision,
    execution,
    drift: drift.length > 0 ? drift.slice(0, MOST_DRIFT).map((line) => clip(line, DRIFT_CHARACTERS)) : undefined,
    conditions: conditions.reduce((all, next) => withCondition(all, next), earlier?.conditions ?? []),
  };
}

/** The new revision with no plan would say that the node is up to date. A plan that has been executed is spent. */
function lastKnownNeeds({ desiredRevision, plan, blocked, execution }: Status = {}): Status {
  return execution?.result === "Running" ? {} : { desiredRevision, plan, blocked };
}

function executionConditions(execution: Answer | undefined, withdrawn: boolean): Said[] {
  if (execution?.result !== "Succeeded" && execution?.result !== "Failed") return [];
  const { result, message = "" } = execution;
  const reason = result === "Failed" && withdrawn ? "Withdrawn" : result;
  return [
    { type: "ExecutionSucceeded", status: reason === "Succeeded" ? "True" : "False", reason, message },
    { type: "ExecutionFailed", status: reason === "Failed" ? "True" : "False", reason, message },
  ];
}

function driftCondition(drift: readonly string[]): Said {
  return drift.length > 0
    ? { type: "Drifted", status: "True", reason: "Drifted", message: abbreviate(drift) }
    : { type: "Drifted", status: "False", reason: "AsApplied", message: "the node is as the agent left it" };
}
