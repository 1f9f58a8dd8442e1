// Decides the next move of a node's turn. It uses only stored objects, so any leader can continue the turn.

import type { RolloutSettings } from "../../api/node-disruption-policy.ts";
import { REQUEST_ANNOTATION } from "../../api/node-readiness.ts";
import { type NodePlan, RETRY_ANNOTATION, type Turn } from "../../api/node-state.ts";
import { millisecondsOf } from "../../base/duration.ts";
import { answerTo, isTainted, readRecord } from "../../gpu/rules/node-record.ts";
import { describePlan } from "../rules/plan.ts";
import type { Hold } from "./hold.ts";
import { haltsRollout, isReady, isSkipped, type RolloutMember } from "./member.ts";

export type TurnFailure = NonNullable<Turn["failure"]>;

export type TurnMove =
  | { readonly to: "wait"; readonly recheck?: number | undefined; readonly message?: string }
  /** Replace this turn with a new one for the given plan. */
  | { readonly to: "restart"; readonly plan: NodePlan }
  | { readonly to: "drain" }
  /** Go on to certification if the node needs one, or else return it to service. */
  | { readonly to: "finish"; readonly applied: boolean }
  | { readonly to: "release" }
  | { readonly to: "fail"; readonly failure: TurnFailure; readonly message: string };

export interface Circumstances {
  readonly settings: RolloutSettings;
  readonly policyHold: Hold | undefined;
  readonly halted: boolean;
  readonly now: number;
}

export const AWAITING_CHECKS = "waiting for the GPU checks";

const WAIT: TurnMove = { to: "wait" };

export function nextMove(member: RolloutMember, turn: Turn, around: Circumstances): TurnMove {
  // Skipping and uncordoning a node ends its turn, unless its agent may be changing it right now.
  if (isSkipped(member) && !member.node.spec?.unschedulable && turn.phase !== "Applying") return { to: "release" };
  switch (turn.phase) {
    case "Draining":
      return withinDrainLimit(towardsPlan(member, turn, around), turn, around);
    case "Applying":
      return afterExecution(member, turn, around);
    case "Certifying":
      return afterCertification(member, turn, around);
    case "Failed":
      return afterFailure(member, turn, around);
  }
}

/** Returns the milliseconds until the phase reaches `limit`. It adds a second, because `since` was rounded down. */
export function timeLeft({ since }: Turn, limit: string, now: number): number {
  return Date.parse(since) + 1000 + millisecondsOf(limit) - now;
}

/** Chooses the move while the agent is not changing the node: pursue the current plan, or give up the turn. */
function towardsPlan(member: RolloutMember, turn: Turn, { policyHold, halted }: Circumstances): TurnMove {
  const { updateState } = member;
  const settling = policyHold?.reason === "Settling";
  const held = (policyHold !== undefined && !settling) || isSkipped(member);
  // A node that has failed keeps its turn, because the rollout stays halted until that node succeeds.
  const hasFailed = haltsRollout(member);
  const givesWay = !hasFailed && (held || halted);
  const untouched = !hasFailed && !turn.drained;
  if (untouched && givesWay) return { to: "release" };
  if (updateState.is === "unreported" || settling) return { to: "wait", recheck: policyHold?.recheck };
  if (updateState.is === "blocked" && hasFailed) return WAIT;
  if (updateState.is !== "pending" || givesWay)
    return untouched || isReady(member) ? { to: "finish", applied: false } : WAIT;
  if (held) {
    // A retry that is still draining becomes a failure again, which uncordons the node and keeps the rollout halted.
    if (turn.phase === "Draining" && !turn.drained)
      return { to: "fail", failure: "DrainTimedOut", message: "the rollout was held before the drain had ended" };
    return { to: "wait", recheck: policyHold?.recheck };
  }
  const underWay = turn.phase === "Draining" && turn.plan === updateState.plan.id;
  return underWay ? { to: "drain" } : { to: "restart", plan: updateState.plan };
}

/** Limits a wait to `drainTimeout`, so that a silent agent cannot keep a half-drained node cordoned for ever. */
function withinDrainLimit(move: TurnMove, turn: Turn, { settings: { drainTimeout }, now }: Circumstances): TurnMove {
  if (move.to !== "wait" || turn.drained) return move;
  const left = timeLeft(turn, drainTimeout, now);
  if (left > 0) return { to: "wait", recheck: Math.min(left, move.recheck ?? left) };
  return { to: "fail", failure: "DrainTimedOut", message: `the agent reported no current plan within ${drainTimeout}` };
}

function afterExecution(member: RolloutMember, turn: Turn, around: Circumstances): TurnMove {
  const execution = executionOf(member, turn);
  if (execution?.result === "Declined")
    return turn.drained || haltsRollout(member) ? towardsPlan(member, turn, around) : { to: "release" };
  if (execution?.result === "Succeeded" && isReady(member)) return { to: "finish", applied: true };
  if (execution?.result === "Failed") return executionFailure(turn, execution.message);
  const { applyTimeout } = around.settings;
  const left = timeLeft(turn, applyTimeout, around.now);
  if (left > 0) return { to: "wait", recheck: left };
  const what =
    execution?.result === "Succeeded"
      ? "the node was not ready after"
      : `the agent did not ${execution ? "finish" : "start"}`;
  return { to: "fail", failure: "ApplyTimedOut", message: `${what} ${describePlan(turn)} within ${applyTimeout}` };
}

function afterCertification(
  member: RolloutMember,
  turn: Turn,
  { settings: { certifyTimeout }, now }: Circumstances,
): TurnMove {
  const { node, gpuPolicy } = member;
  // Our request was written before this phase began. A later request by someone else replaces it, and counts as well.
  const request = node.metadata.annotations?.[REQUEST_ANNOTATION];
  const answer = answerTo(request ?? "", node);
  if (gpuPolicy === undefined || answer === "passed" || answer === "released") return { to: "release" };
  const fail = (message: string): TurnMove =>
    // A node that was in quarantine is no worse than before, and the taint keeps workloads off it.
    turn.quarantined && isTainted(node) ? { to: "release" } : { to: "fail", failure: "CertificationFailed", message };
  if (answer === "failed" || answer === "inconclusive")
    return fail(`certification ended as ${answer}; see kubegraft gpu status`);
  // The request is removed when a node leaves its policy, even briefly, so make it again.
  if (request === undefined) return { to: "finish", applied: false };

  const obstacle = answer ? readRecord(node)?.waiting : `GpuReadinessPolicy ${gpuPolicy} no longer selects the node.`;
  const why = obstacle ? `. ${obstacle}` : "";
  const left = timeLeft(turn, certifyTimeout, now);
  if (left > 0) return { to: "wait", recheck: left, message: `${AWAITING_CHECKS}${why}` };
  return fail(`certification gave no result within ${certifyTimeout}${why}`);
}

function afterFailure(member: RolloutMember, turn: Turn, around: Circumstances): TurnMove {
  if (turn.failure === "CertificationFailed" && afterCertification(member, turn, around).to === "release")
    return { to: "release" };
  const late = turn.failure === "ApplyTimedOut" ? executionOf(member, turn) : undefined;
  if (late?.result === "Succeeded" && isReady(member)) return { to: "finish", applied: true };
  if (late?.result === "Failed") return executionFailure(turn, late.message);

  if (!isLifted(member, turn)) return WAIT;
  // Such a node is unchanged and in service, so it queues again. Draining it at once could exceed `maxUnavailable`.
  const onlyDrainFailed = turn.failure === "DrainTimedOut" && !turn.drained && turn.retries === undefined;
  return onlyDrainFailed ? { to: "release" } : towardsPlan(member, turn, around);
}

/** Whether a failed turn may be retried: a person asked for that, or changed the configs or the policy behind it. */
function isLifted({ state, updateState, target }: RolloutMember, turn: Turn): boolean {
  if (state?.metadata.annotations?.[RETRY_ANNOTATION] !== undefined) return true;
  if (updateState.is === "updated" && turn.failure !== "CertificationFailed")
    // Withdrawing the change does not repair a node that its agent could not restore.
    return !state?.status?.conditions?.some(({ type, status }) => type === "ExecutionFailed" && status === "True");
  const policyChanged =
    updateState.is === "pending" && updateState.plan.id !== turn.plan && updateState.plan.rules !== turn.rules;
  return policyChanged || target.revision !== turn.revision;
}

function executionOf({ state }: RolloutMember, turn: Turn) {
  return state?.status?.execution?.turn === turn.id ? state.status.execution : undefined;
}

function executionFailure(turn: Turn, message = `${describePlan(turn)} failed`): TurnMove {
  return { to: "fail", failure: "ExecutionFailed", message };
}
