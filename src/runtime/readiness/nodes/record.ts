// The life of a node's record. Pure.

import { MAX_RESULT_MESSAGE } from "../../../api/certification.ts";
import { clip } from "../../../api/conditions.ts";
import { millisecondsOf } from "../../../api/duration.ts";
import type { GpuReadinessPolicy, PolicySpec } from "../../../api/gpu-readiness-policy.ts";
import {
  ANSWER_ANNOTATION,
  isTainted,
  type NodeRecord,
  RELEASE_ANNOTATION,
  REQUEST_ANNOTATION,
} from "../../../api/node-readiness.ts";
import type { Node } from "../../kube/resources.ts";
import type { Entry } from "../fleet.ts";
import { bootOf, driverOf } from "../hardware.ts";
import { checksDigestOf } from "../settings.ts";

/** The reason of a node that was in service before its policy came, until its first result. */
const PREDATES_POLICY = "PredatesPolicy";
const MOST_DOUBLINGS = 5;

export interface Situation {
  readonly node: Node;
  readonly policy: GpuReadinessPolicy;
  readonly result?: Entry | undefined;
  readonly now: number;
}

type Change = Pick<NodeRecord, "state" | "reason" | "message" | "held"> & Partial<NodeRecord>;
type Rule = (record: NodeRecord, situation: Situation) => NodeRecord;

/** What makes a node unproven comes last, so that it outweighs a result or a release that is seen at the same time. */
const RULES: readonly Rule[] = [takeResult, takeRelease, followPolicy, noticeDriver, noticeReboot, noticeRequest];

/** It holds no failed node that is in service: that is for the quarantine cap to decide. */
export function nextRecord(record: NodeRecord | undefined, situation: Situation): NodeRecord {
  const next = RULES.reduce((current, rule) => rule(current, situation), record ?? firstRecord(situation));
  return situation.policy.spec.mode === "ReportOnly" ? { ...next, held: false } : next;
}

/** When the node should next be certified. */
export function dueAt({ state, since, tries = 0 }: NodeRecord, { interval, retryAfter }: PolicySpec): number {
  if (state === "passed" || state === "released") return Date.parse(since) + (millisecondsOf(interval) || Infinity);
  const wait = tries === 0 ? 0 : millisecondsOf(retryAfter) * 2 ** Math.min(tries - 1, MOST_DOUBLINGS);
  return Date.parse(since) + wait;
}

function firstRecord(situation: Situation): NodeRecord {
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

function takeResult(record: NodeRecord, situation: Situation): NodeRecord {
  if (situation.result?.member.epoch !== record.epoch) return record;
  const { certification, member } = situation.result;
  const { reason = "", message = "", check, run } = member;
  const found = { reason, message, check, run, certification: certification.metadata.name };
  if (member.result === "Passed")
    return enter(record, { ...found, state: "passed", held: false, requested: undefined }, situation);

  const retry = { held: record.held, tries: (record.tries ?? 0) + 1, checksDigest: certification.status?.checksDigest };
  if (member.result === "Failed") return enter(record, { ...found, ...retry, state: "failed" }, situation);
  // Until the node gets past the check that stopped it, a doubt undoes no failure, and not having run undoes no doubt.
  const placeOf = (wanted?: string): number => situation.policy.spec.checks.findIndex(({ name }) => name === wanted);
  const isWeaker = record.state === "failed" || (record.state === "inconclusive" && reason === "NoPartner");
  const stands = isWeaker && placeOf(check) <= placeOf(record.check);
  const standing = stands ? withoutWait(record) : { ...found, state: "inconclusive" as const };
  return enter(record, { ...standing, ...retry }, situation);
}

function takeRelease(record: NodeRecord, situation: Situation): NodeRecord {
  const why = situation.node.metadata.annotations?.[RELEASE_ANNOTATION];
  if (why === undefined) return record;
  const message = clip(`It was let in without a pass${why ? `: ${why}` : "."}`, MAX_RESULT_MESSAGE);
  return enter(
    record,
    { state: "released", reason: "Released", message, held: false, requested: undefined },
    situation,
  );
}

/** Other checks may give another result, so a node that did not pass need not sit out its wait. */
function followPolicy(record: NodeRecord, situation: Situation): NodeRecord {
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

/** The label is absent for a while when feature discovery starts. That is no change. */
function noticeDriver(record: NodeRecord, situation: Situation): NodeRecord {
  const driver = driverOf(situation.node) ?? record.driver;
  if (record.driver === undefined || record.driver === driver) return { ...record, driver };
  const message = `Its driver has changed from ${record.driver} to ${driver}.`;
  const change = record.reason === PREDATES_POLICY ? withoutWait(record) : pending("DriverChanged", message, true);
  return enter(record, { ...change, driver }, situation);
}

function noticeReboot(record: NodeRecord, situation: Situation): NodeRecord {
  const bootID = bootOf(situation.node) ?? record.bootID;
  if (record.bootID === undefined || record.bootID === bootID) return { ...record, bootID };
  return enter(
    record,
    { ...pending("Rebooted", "It has rebooted, and has not been certified since.", true), bootID },
    situation,
  );
}

function noticeRequest(record: NodeRecord, situation: Situation): NodeRecord {
  const request = situation.node.metadata.annotations?.[REQUEST_ANNOTATION];
  if (request === undefined || request === record.request) return record;
  const change = pending("Requested", "A new certification was asked for.", true);
  return enter(record, { ...change, request, requested: true }, situation);
}

function pending(reason: string, message: string, held: boolean): Change {
  return { state: "pending", reason, message, held };
}

function withoutWait({ waiting: _, overdue: __, ...record }: NodeRecord): Change {
  return record;
}

/** Starts an epoch, named by the version of the Node that its write replaces. Only what identifies the node carries over. */
function enter(earlier: Partial<NodeRecord>, change: Change, { node, policy, now }: Situation): NodeRecord {
  const { bootID, driver, request, requested } = earlier;
  return {
    bootID,
    driver,
    request,
    requested,
    ...change,
    policy: policy.metadata.name,
    since: new Date(now).toISOString(),
    epoch: node.metadata.resourceVersion,
  };
}
