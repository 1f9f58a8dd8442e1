// The changes to a Certification's status. Each is stored in one write, so a killed leader leaves none half made.

import {
  type CertificationMember,
  type CertificationStatus,
  MAX_DOUBTED_HELPERS,
  MAX_LINKS,
  MAX_RESULT_MESSAGE,
} from "../../../api/certification.ts";
import { abbreviate, plural } from "../../../base/text.ts";
import { finalConditions } from "../../../kube/conditions.ts";
import { clip, timestampOf } from "../../../kube/format.ts";
import type { Runs } from "../../isolation/problem.ts";
import { describeLink } from "../../rules/links.ts";
import type { CohortConclusion, NodeConclusion } from "./cohort.ts";

const REASON_CHARACTERS = 64;

export function begun(members: CertificationMember[], checksDigest: string): CertificationStatus {
  const startedAt = timestampOf(Date.now());
  return counted({ phase: "Running", nodes: members, rounds: 0, runs: 0, checksDigest, startedAt });
}

/** Applies a conclusion to each member that has no result yet. */
export function withConclusions(
  status: CertificationStatus,
  conclusionOn: (member: CertificationMember) => NodeConclusion | undefined,
  check?: string,
): CertificationStatus {
  const nodes = status.nodes?.map((member): CertificationMember => {
    const { result, reason = "", message, run } = (member.result ? undefined : conclusionOn(member)) ?? {};
    if (message === undefined && result === undefined) return member;
    // A message without a result is a remark on a check that passed. It stays until a result replaces it.
    if (result === undefined) return { ...member, message: brief(`${check}: ${message}`) };
    return { ...member, result, reason: clip(reason, REASON_CHARACTERS), message: brief(message ?? ""), check, run };
  });
  return counted({ ...status, nodes });
}

export function afterCheck(
  status: CertificationStatus,
  check: string,
  conclusions: readonly CohortConclusion[],
): CertificationStatus {
  const byNode = new Map(conclusions.flatMap(({ nodes }) => [...nodes]));
  const links = [
    ...(status.links ?? []),
    ...conclusions.flatMap(({ links }) => links.map((link) => ({ check, ...link }))),
  ];
  const untestedLinks = conclusions.reduce((sum, each) => sum + each.untestedLinks, status.untestedLinks ?? 0);
  return {
    ...withConclusions(status, ({ name }) => byNode.get(name), check),
    links: links.length > 0 ? links.slice(0, MAX_LINKS) : undefined,
    untestedLinks: untestedLinks || undefined,
  };
}

export function withDoubts(
  status: CertificationStatus,
  check: string,
  helpers: readonly CertificationMember[],
): CertificationStatus {
  if (helpers.length === 0) return status;
  const added = helpers.map((helper) => ({ ...helper, check, message: brief(helper.message ?? "") }));
  return { ...status, doubtedHelpers: [...(status.doubtedHelpers ?? []), ...added].slice(0, MAX_DOUBTED_HELPERS) };
}

export function withRound(status: CertificationStatus, check: string, number: number, runs: Runs): CertificationStatus {
  return {
    ...status,
    message: `${check}, round ${number}: ${plural(runs.length, "run")} on ${plural(runs.flat().length, "node")}.`,
    round: { check, number, runs },
    rounds: (status.rounds ?? 0) + 1,
    runs: (status.runs ?? 0) + runs.length,
  };
}

/** Cancels runs of the round. Each leaves an empty entry behind, because a run's index is part of its name. */
export function withoutRuns(status: CertificationStatus, calledOff: ReadonlySet<number>): CertificationStatus {
  const { round, runs = 0 } = status;
  if (!round) return status;
  const left = round.runs.map((nodes, index) => (calledOff.has(index) ? [] : nodes));
  return { ...status, round: { ...round, runs: left }, runs: runs - calledOff.size };
}

/** Finishes the Certification after its last check. Every member without a result has passed. */
export function completed(status: CertificationStatus, checks: number): CertificationStatus {
  const said = checks === 1 ? "It passed its check." : `It passed all ${checks} checks.`;
  const pass = ({ message }: CertificationMember): NodeConclusion => ({
    result: "Passed",
    reason: "Passed",
    message: message ? `It passed. ${message}` : said,
  });
  return concluded(withConclusions(status, pass));
}

/** Finishes the Certification early. Every member without a result is skipped, so its node keeps its state. */
export function abandoned(status: CertificationStatus, reason: string, message: string): CertificationStatus {
  const skipped = withConclusions(status, () => ({ result: "Skipped", reason, message }));
  return concluded(skipped, message);
}

function concluded({ round: _, ...status }: CertificationStatus, why?: string): CertificationStatus {
  const { nodes = [], links = [], untestedLinks = 0, passed = 0, failed = 0 } = status;
  const isProven = nodes.length > 0 && passed === nodes.length && untestedLinks === 0;
  const phase = failed > 0 || links.length > 0 ? "Failed" : isProven ? "Passed" : "Inconclusive";
  const now = Date.now();
  const message = why ?? summaryOf(status);
  const conditions = finalConditions(phase === "Passed", phase, message, now);
  return { ...status, phase, message, finishedAt: timestampOf(now), conditions };
}

function summaryOf({ nodes = [], links = [], untestedLinks, passed = 0 }: CertificationStatus): string {
  const listed = (title: string, items: readonly string[]): string[] =>
    items.length > 0 ? [`${title}: ${abbreviate(items)}.`] : [];
  const having = (wanted: CertificationMember["result"]): string[] =>
    nodes.flatMap(({ name, result }) => (result === wanted ? name : []));
  return [
    `${passed} of ${plural(nodes.length, "node")} passed.`,
    ...(["Failed", "Inconclusive", "Skipped"] as const).flatMap((result) => listed(result, having(result))),
    ...listed("Bad links", links.map(describeLink)),
    ...(untestedLinks ? [`${plural(untestedLinks, "link")} between groups went untested.`] : []),
  ].join(" ");
}

function counted(status: CertificationStatus): CertificationStatus {
  const count = (wanted: CertificationMember["result"]): number =>
    status.nodes?.filter(({ result }) => result === wanted).length ?? 0;
  return { ...status, passed: count("Passed"), failed: count("Failed") };
}

/** Shortens a message that may quote a log. `<`, `>` and `&` count as six, the bytes that each is stored in. */
function brief(message: string): string {
  const line = clip(message.replace(/[\s\p{Cc}]+/gu, " ").trim(), MAX_RESULT_MESSAGE);
  const escaped = line.replace(/[^<>&]/g, "").length;
  return clip(line, Math.max(MAX_RESULT_MESSAGE / 6, MAX_RESULT_MESSAGE - 5 * escaped));
}
