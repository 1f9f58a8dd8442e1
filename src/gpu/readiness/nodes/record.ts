// Pure functions that decide how a node's readiness record changes.

import { MAX_RESULT_MESSAGE } from "../../../api/certification.ts";
import type { GpuReadinessPolicy, ReadinessPolicySpec } from "../../../api/gpu-readiness-policy.ts";
import {
  ANSWER_ANNOTATION,
  type NodeRecord,
  RELEASE_ANNOTATION,
  REQUEST_ANNOTATION,
} from "../../../api/node-readiness.ts";
import { digestOf } from "../../../base/digest.ts";
import { millisecondsOf } from "../../../base/duration.ts";
import { clip } from "../../../kube/format.ts";
import type { Node } from "../../../kube/resources.ts";
import { selects } from "../../../kube/selector.ts";
import { bootOf, driverOf } from "../../rules/hardware.ts";
import { isTainted } from "../../rules/node-record.ts";
import type { Membership } from "../fleet.ts";
import { checksDigestOf } from "../settings.ts";

/** The reason of a node that was in service before its policy came, until its first result. */
const PREDATES_POLICY = "PredatesPolicy";
const MOST_DOUBLINGS = 5;
/** Feature discovery drops its labels for a minute or two when it is upgraded or restarted. */
const UNSELECTED_MILLISECONDS = 10 * 60_000;

const LET_IN = { held: false, requested: undefined, unmet: undefined };

export interface NodeSituation {
  readonly node: Node;
  readonly policy: GpuReadinessPolicy;
  readonly result?: Membership | undefined;
  readonly now: number;
}

type RecordChange = Pick<NodeRecord, "state" | "reason" | "message" | "held"> & Partial<NodeRecord>;
type Transition = (record: NodeRecord, situation: NodeSituation) => NodeRecord;

/** Transitions that make a node unproven come last, so they override a simultaneous result or release. */
const TRANSITIONS: readonly Transition[] = [
  noticeSelection,
  takeResult,
  takeRelease,
  followPolicy,
  noticeDriver,
  noticeReboot,
  noticeRequest,
];

/** Returns the updated record. It never quarantines a node in service: the loop does that, within `maxQuarantined`. */
export function nextRecord(record: NodeRecord | undefined, situation: NodeSituation): NodeRecord {
  const next = TRANSITIONS.reduce(
    (current, transition) => transition(current, situation),
    record ?? firstRecord(situation),
  );
  return situation.policy.spec.mode === "ReportOnly" ? { ...next, held: false } : next;
}

/** When the node should next be certified. */
export function dueAt({ state, since, tries = 0 }: NodeRecord, { interval, retryAfter }: ReadinessPolicySpec): number {
  if (state === "passed" || state === "released") return Date.parse(since) + (millisecondsOf(interval) || Infinity);
  const wait = tries === 0 ? 0 : millisecondsOf(retryAfter) * 2 ** Math.min(tries - 1, MOST_DOUBLINGS);
  return Date.parse(since) + wait;
}

/**
 * Returns when to stop managing a node that its policy no longer selects. A quarantined node is kept. If the selector
 * changed, any other node leaves at once. If only its labels changed, a tainted node is kept, because a GPU that falls
 * off the bus can remove the label.
 */
export function leavesAt(
  { unselectedSince, selector, held, state }: NodeRecord,
  { nodeSelector }: ReadinessPolicySpec,
): number {
  if (unselectedSince === undefined || (held && state === "failed")) return Infinity;
  const wasLeftOut = selector !== digestOf(nodeSelector);
  if (wasLeftOut) return 0;
  return held ? Infinity : Date.parse(unselectedSince) + UNSELECTED_MILLISECONDS;
}

function firstRecord(situation: NodeSituation): NodeRecord {
  const { node, policy } = situation;
  const known = {
    bootID: bootOf(node),
    driver: driverOf(node),
    request: node.metadata.annotations?.[ANSWER_ANNOTATION],
  };
  const isNew = isTainted(node) || node.metadata.creationTimestamp >= policy.metadata.creationTimestamp;
  const start = isNew
    ? pending("Joined", "It has joined, and has not been certified yet.", true)
    : pending(PREDATES_POLICY, "It is older than the policy, and stays in service until it is certified.", false);
  return enter(known, start, situation);
}

function noticeSelection(record: NodeRecord, { node, policy, now }: NodeSituation): NodeRecord {
  const { nodeSelector } = policy.spec;
  return selects(nodeSelector, node.metadata.labels)
    ? { ...record, selector: digestOf(nodeSelector), unselectedSince: undefined }
    : { ...record, unselectedSince: record.unselectedSince ?? new Date(now).toISOString() };
}

function takeResult(record: NodeRecord, situation: NodeSituation): NodeRecord {
  if (situation.result?.member.epoch !== record.epoch) return record;
  const { certification, member } = situation.result;
  const { reason = "", message = "", check, run } = member;
  const found = { reason, message, check, run, certification: certification.metadata.name };
  if (member.result === "Passed") return enter(record, { ...found, ...LET_IN, state: "passed" }, situation);

  const placeOf = (wanted?: string): number => situation.policy.spec.checks.findIndex(({ name }) => name === wanted);
  const unmet = new Map(record.unmet?.filter(([name]) => placeOf(name) >= placeOf(check)));
  if (check && (member.result === "Failed" || (unmet.get(check) ?? "NoPartner") === "NoPartner"))
    unmet.set(check, reason);
  const retry = {
    held: record.held,
    unmet: [...unmet],
    tries: (record.tries ?? 0) + 1,
    checksDigest: certification.status?.checksDigest,
  };
  if (member.result === "Failed") return enter(record, { ...found, ...retry, state: "failed" }, situation);
  // Until the node passes the check that stopped it, an inconclusive result does not replace a failure, and a run that
  // had no partner does not replace an inconclusive result.
  const isWeaker = record.state === "failed" || (record.state === "inconclusive" && reason === "NoPartner");
  const keepsResult = isWeaker && placeOf(check) <= placeOf(record.check);
  const kept = keepsResult ? withoutWait(record) : { ...found, state: "inconclusive" as const };
  return enter(record, { ...kept, ...retry }, situation);
}

function takeRelease(record: NodeRecord, situation: NodeSituation): NodeRecord {
  const why = situation.node.metadata.annotations?.[RELEASE_ANNOTATION];
  if (why === undefined) return record;
  const message = clip(`It was let in without a pass${why ? `: ${why}` : "."}`, MAX_RESULT_MESSAGE);
  return enter(record, { ...LET_IN, state: "released", reason: "Released", message }, situation);
}

/** After a move to another policy or a change of checks, a node that did not pass is retried at once. */
function followPolicy(record: NodeRecord, situation: NodeSituation): NodeRecord {
  const { metadata, spec } = situation.policy;
  const moved = record.policy !== metadata.name;
  if (moved && record.state !== "failed")
    return enter(
      record,
      pending("PolicyChanged", `It has come from the policy ${record.policy}.`, record.held),
      situation,
    );
  if (!moved && (!record.tries || record.checksDigest === checksDigestOf(spec))) return record;
  return enter(record, { ...withoutWait(record), tries: undefined, checksDigest: undefined }, situation);
}

/** Makes the node unproven when its driver changes. A missing label is no change: feature discovery may be starting. */
function noticeDriver(record: NodeRecord, situation: NodeSituation): NodeRecord {
  const driver = driverOf(situation.node) ?? record.driver;
  if (record.driver === undefined || record.driver === driver) return { ...record, driver };
  const message = `Its driver has changed from ${record.driver} to ${driver}.`;
  const change = record.reason === PREDATES_POLICY ? withoutWait(record) : pending("DriverChanged", message, true);
  return enter(record, { ...change, driver }, situation);
}

function noticeReboot(record: NodeRecord, situation: NodeSituation): NodeRecord {
  const bootID = bootOf(situation.node) ?? record.bootID;
  if (record.bootID === undefined || record.bootID === bootID) return { ...record, bootID };
  return enter(
    record,
    { ...pending("Rebooted", "It has rebooted, and has not been certified since.", true), bootID },
    situation,
  );
}

function noticeRequest(record: NodeRecord, situation: NodeSituation): NodeRecord {
  const request = situation.node.metadata.annotations?.[REQUEST_ANNOTATION];
  if (request === undefined || request === record.request) return record;
  const change = pending("Requested", "A new certification was asked for.", true);
  return enter(record, { ...change, request, requested: true }, situation);
}

function pending(reason: string, message: string, held: boolean): RecordChange {
  return { state: "pending", reason, message, held };
}

function withoutWait({ waiting: _, overdue: __, ...record }: NodeRecord): RecordChange {
  return record;
}

/** Starts an epoch, named after the Node's current resource version, and drops the previous result's fields. */
function enter(earlier: Partial<NodeRecord>, change: RecordChange, { node, policy, now }: NodeSituation): NodeRecord {
  const { bootID, driver, request, requested, unmet, selector, unselectedSince } = earlier;
  return {
    ...{ bootID, driver, request, requested, unmet, selector, unselectedSince },
    ...change,
    policy: policy.metadata.name,
    since: new Date(now).toISOString(),
    epoch: node.metadata.resourceVersion,
  };
}
