import { describe, expect, test } from "vitest";
import { UNPROVEN_TAINT } from "../../../src/api/names.ts";
import {
  ANSWER_ANNOTATION,
  POLICY_LABEL,
  READINESS_LABEL,
  REQUEST_ANNOTATION,
} from "../../../src/api/node-readiness.ts";
import { RETRY_ANNOTATION, SKIP_ANNOTATION } from "../../../src/api/node-state.ts";
import { nextMove } from "../../../src/runtime/nodes/next-move.ts";
import { member, PENDING, PLAN, START, settings, turnIn, UPDATED } from "./members.ts";

const LATE = { now: START + 2 * 3_600_000 };
const held = (reason) => ({ policyHold: { reason, message: "" } });
const planned = (plan) => ({ ...PENDING, plan: { ...PLAN, ...plan } });
const answering = (result, status = UPDATED, turn = "turn") => ({ ...status, execution: { turn, result } });
const certified = (result, answer = "request") => ({
  status: UPDATED,
  labels: { [POLICY_LABEL]: "gpus", [READINESS_LABEL]: result },
  annotations: { [REQUEST_ANNOTATION]: "request", [ANSWER_ANNOTATION]: answer },
});

/** Each case: its name, the node, the circumstances, and the move or the failure. */
function inTurn(name, turn, cases) {
  describe(name, () => {
    test.each(cases)("%s", (_, node, around, expected) => {
      const move = nextMove(member({ turn, ...node }), turn, { settings: settings(), now: START, ...around });
      expect(move.failure ?? move.to).toBe(expected);
    });
  });
}

inTurn("a node that drains", turnIn("Draining"), [
  ["goes on", {}, {}, "drain"],
  ["is given back at a pause", {}, held("Paused"), "release"],
  ["is given back when the window closes", {}, held("OutsideWindow"), "release"],
  ["is given back when another node fails", {}, { halted: true }, "release"],
  ["is given back when skipped", { marks: { [SKIP_ANNOTATION]: "true" } }, {}, "release"],
  ["evicts nothing while the configs change", {}, held("Settling"), "wait"],
  ["evicts nothing for a plan from an older policy", { status: planned({ rules: "older" }) }, {}, "wait"],
  ["takes up a new plan", { status: planned({ id: "other" }) }, {}, "restart"],
  ["stops when the change is withdrawn", { status: UPDATED }, {}, "finish"],
  ["is not done just because its agent has no plan", { status: { ...PENDING, plan: undefined } }, {}, "wait"],
  ["does not wait for ever for its agent", { status: {} }, LATE, "DrainTimedOut"],
]);

inTurn("a node that applies", turnIn("Applying"), [
  ["is not stopped by a pause", { status: answering("Running") }, held("Paused"), "wait"],
  ["finishes on success", { status: answering("Succeeded") }, {}, "finish"],
  ["ignores the success of an earlier turn", { status: answering("Succeeded", PENDING, "earlier") }, {}, "wait"],
  ["must be ready again", { status: answering("Succeeded"), ready: false }, {}, "wait"],
  ["must be ready in time", { status: answering("Succeeded"), ready: false }, LATE, "ApplyTimedOut"],
  ["must be back in time", { status: answering("Running") }, LATE, "ApplyTimedOut"],
  ["fails with its agent", { status: answering("Failed", PENDING) }, {}, "ExecutionFailed"],
  ["stays drained for a new plan", { status: answering("Declined", planned({ id: "other" })) }, {}, "restart"],
]);

inTurn("a node that applies with no drain", turnIn("Applying", { drained: false }), [
  ["queues again for a new plan", { status: answering("Declined", planned({ id: "other" })) }, {}, "release"],
]);

inTurn("a node in certification", turnIn("Certifying"), [
  ["returns on a pass", certified("passed"), {}, "release"],
  ["returns when a person releases it", certified("released"), {}, "release"],
  ["cannot use a pass from before its turn", certified("passed", "earlier"), LATE, "wait"],
  ["fails with its checks", { ...certified("failed"), taints: [UNPROVEN_TAINT] }, {}, "CertificationFailed"],
  ["fails when they prove nothing", certified("inconclusive"), {}, "CertificationFailed"],
  ["returns when its GPU policy is deleted", { status: UPDATED }, {}, "release"],
]);

inTurn("a node that was quarantined before its turn", turnIn("Certifying", { quarantined: true }), [
  ["halts nothing by failing again", { ...certified("failed"), taints: [UNPROVEN_TAINT] }, {}, "release"],
  ["stays cordoned if no taint keeps it out", certified("failed"), {}, "CertificationFailed"],
]);

const failed = answering("Failed", PENDING);
const unrestored = { ...UPDATED, conditions: [{ type: "ExecutionFailed", status: "True" }] };
const retry = { [RETRY_ANNOTATION]: "" };
const fixed = { ...planned({ id: "other", revision: "fix" }), desiredRevision: "fix" };

inTurn("a node whose agent failed", turnIn("Failed", { failure: "ExecutionFailed" }), [
  ["is not tried again by itself", { status: failed }, LATE, "wait"],
  ["is tried again when asked", { status: failed, marks: retry }, {}, "restart"],
  ["is not tried again during a pause", { status: failed, marks: retry }, held("Paused"), "wait"],
  ["is the first to try a fixed config", { status: fixed, target: { revision: "fix" } }, {}, "restart"],
  [
    "is the first to try a fixed policy",
    { status: planned({ id: "other", rules: "fix" }), target: { rules: "fix" } },
    {},
    "restart",
  ],
  ["returns when the change is withdrawn", { status: UPDATED }, {}, "finish"],
  ["returns only when ready", { status: UPDATED, ready: false }, {}, "wait"],
  ["stays out if it could not be restored", { status: unrestored }, {}, "wait"],
  ["returns unrestored on a person's word", { status: unrestored, marks: retry }, {}, "finish"],
]);

inTurn("a node that took too long", turnIn("Failed", { failure: "ApplyTimedOut" }), [
  ["may still succeed", { status: answering("Succeeded") }, LATE, "finish"],
  ["may still fail", { status: failed }, LATE, "ExecutionFailed"],
]);

inTurn("a node that failed certification", turnIn("Failed", { failure: "CertificationFailed" }), [
  ["stays out", certified("failed"), LATE, "wait"],
  ["returns after a later pass", certified("passed"), {}, "release"],
  ["is checked again when asked", { ...certified("failed"), marks: retry }, {}, "finish"],
]);
