// The life of a turn. Every move follows from stored objects alone, so any controller can make the next one.

import { millisecondsOf } from "../../api/duration.ts";
import type { RolloutSettings } from "../../api/node-disruption-policy.ts";
import { answerTo, isTainted, REQUEST_ANNOTATION } from "../../api/node-readiness.ts";
import { type Plan, RETRY_ANNOTATION, type Turn } from "../../api/node-state.ts";
import { describePlan } from "../../api/nodes/plan.ts";
import type { Hold } from "./hold.ts";
import { haltsRollout, isReady, isSkipped, type Member } from "./member.ts";

export type Failure = NonNullable<Turn["failure"]>;

export type Move =
  | { readonly to: "wait"; readonly recheck?: number | undefined }
  /** A new turn in place of this one. */
  | { readonly to: "restart"; readonly plan: Plan }
  | { readonly to: "drain" }
  /** On to certification if the node needs one, or else back to work. */
  | { readonly to: "finish"; readonly applied: boolean }
  | { readonly to: "release" }
  | { readonly to: "fail"; readonly failure: Failure; readonly message: string };

export interface Circumstances {
  readonly settings: RolloutSettings;
  readonly policyHold: Hold | undefined;
  readonly halted: boolean;
  readonly now: number;
}

const WAIT: Move = { to: "wait" };

export function nextMove(member: Member, turn: Turn, around: Circumstances): Move {
  switch (turn.phase) {
    case "Draining":
      return withinDrainLimit(towardsPlan(member, turn, around), turn, around);
    case "Applying":
      return afterExecution(member, turn, around);
    case "Certifying":
      return afterCertification(member, turn);
    case "Failed":
      return afterFailure(member, turn, around);
  }
}

/** Milliseconds until the phase has lasted that long. Its start was rounded down to a second. */
export function timeLeft({ since }: Turn, limit: string, now: number): number {
  return Date.parse(since) + 1000 + millisecondsOf(limit) - now;
}

/** For a node that its agent is not changing: takes up the current plan, or gives the turn back. */
function towardsPlan(member: Member, turn: Turn, { policyHold, halted }: Circumstances): Move {
  const { standing } = member;
  const held = (policyHold !== undefined && policyHold.reason !== "Settling") || isSkipped(member);
  const untouched = !turn.drained && !haltsRollout(member);
  if (untouched && (held || halted)) return { to: "release" };
  if (standing.is === "unreported" || policyHold?.reason === "Settling")
    return { to: "wait", recheck: policyHold?.recheck };
  if (standing.is !== "pending") {
    if (standing.is === "blocked" && haltsRollout(member)) return WAIT;
    return !untouched && !isReady(member) ? WAIT : { to: "finish", applied: false };
  }
  if (held) {
    // A retry that is only draining goes back to being a failure, which frees the node and keeps the halt.
    if (turn.phase === "Draining" && !turn.drained)
      return { to: "fail", failure: "DrainTimedOut", message: "the rollout was held before the drain had ended" };
    return { to: "wait", recheck: policyHold?.recheck };
  }
  const underWay = turn.phase === "Draining" && turn.plan === standing.plan.id;
  return underWay ? { to: "drain" } : { to: "restart", plan: standing.plan };
}

/** An agent that falls silent must not keep a half-drained node cordoned for ever. */
function withinDrainLimit(move: Move, turn: Turn, { settings: { drainTimeout }, now }: Circumstances): Move {
  if (move.to !== "wait" || turn.drained) return move;
  const left = timeLeft(turn, drainTimeout, now);
  if (left > 0) return { to: "wait", recheck: Math.min(left, move.recheck ?? left) };
  return { to: "fail", failure: "DrainTimedOut", message: `the agent reported no current plan within ${drainTimeout}` };
}

function afterExecution(member: Member, turn: Turn, around: Circumstances): Move {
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

function afterCertification(member: Member, turn: Turn): Move {
  const { node } = member;
  // Ours was written before this phase began. A later request by someone else replaces it, and counts as well.
  const answer = answerTo(node.metadata.annotations?.[REQUEST_ANNOTATION] ?? "", node);
  if (answer === "pending") return WAIT;
  if (answer === undefined || answer === "passed" || answer === "released") return { to: "release" };
  // It is no worse than before, and the taint keeps workloads off it.
  if (turn.quarantined && isTainted(node)) return { to: "release" };
  const message = `certification ended as ${answer}; see kubegraft gpu status`;
  return { to: "fail", failure: "CertificationFailed", message };
}

function afterFailure(member: Member, turn: Turn, around: Circumstances): Move {
  if (turn.failure === "CertificationFailed" && afterCertification(member, turn).to === "release")
    return { to: "release" };
  const late = turn.failure === "ApplyTimedOut" ? executionOf(member, turn) : undefined;
  if (late?.result === "Succeeded" && isReady(member)) return { to: "finish", applied: true };
  if (late?.result === "Failed") return executionFailure(turn, late.message);

  return isLifted(member, turn) ? towardsPlan(member, turn, around) : WAIT;
}

/** A failed turn is tried again only when a person says so, or has changed what it was for. */
function isLifted({ state, standing, target }: Member, turn: Turn): boolean {
  if (state?.metadata.annotations?.[RETRY_ANNOTATION] !== undefined) return true;
  if (standing.is === "updated" && turn.failure !== "CertificationFailed")
    // Taking the change back does not mend a node that its agent could not restore.
    return !state?.status?.conditions?.some(({ type, status }) => type === "ExecutionFailed" && status === "True");
  const policyChanged =
    standing.is === "pending" && standing.plan.id !== turn.plan && standing.plan.rules !== turn.rules;
  return policyChanged || target.revision !== turn.revision;
}

function executionOf({ state }: Member, turn: Turn) {
  return state?.status?.execution?.turn === turn.id ? state.status.execution : undefined;
}

function executionFailure(turn: Turn, message = `${describePlan(turn)} failed`): Move {
  return { to: "fail", failure: "ExecutionFailed", message };
}
