// Which nodes go into a policy's next Certification. Pure.

import { MAX_CERTIFICATION_NODES } from "../../../api/certification.ts";
import type { ReadinessPolicySpec } from "../../../api/gpu-readiness-policy.ts";
import type { NodeRecord } from "../../../api/node-readiness.ts";
import { millisecondsOf } from "../../../base/duration.ts";
import { groupBy } from "../../../base/lists.ts";
import { compareText } from "../../../base/text.ts";
import { dueAt } from "../nodes/record.ts";
import { countOf } from "../settings.ts";

/** With fewer, a failure across nodes could not be pinned on one. Their runs still keep to the limit. */
const FEWEST_ACROSS_NODES = 3;
const WANTS_COMPANY: readonly string[] = ["NoPartner", "NoProvenPartner", "NoProvenPeer"];

export interface FreeNode {
  readonly name: string;
  readonly group: string;
  readonly record: NodeRecord;
}

/** `taken` counts the nodes of the policy's own unfinished Certifications. */
export function roomFor({ maxConcurrentNodes, checks }: ReadinessPolicySpec, nodes: number, taken: number): number {
  const limit = countOf(maxConcurrentNodes, nodes);
  const fewest = limit > 0 && checks.some(({ scope }) => scope === "Group") ? FEWEST_ACROSS_NODES : 0;
  return Math.min(Math.max(limit, fewest) - taken, MAX_CERTIFICATION_NODES);
}

/** When the first of them will have waited long enough for others. */
export function startAt(free: readonly FreeNode[], spec: ReadinessPolicySpec): number {
  const first = free.reduce((earliest, { record }) => Math.min(earliest, dueAt(record, spec)), Infinity);
  return first + millisecondsOf(spec.gatherFor);
}

/** Group by group, so that neighbours are judged together. First come those that wait outside for a first result. */
export function dueInOrder(free: readonly FreeNode[], spec: ReadinessPolicySpec, now: number): FreeNode[] {
  const rank = ({ record }: FreeNode): number => Number(!(record.held && record.state === "pending"));
  const due = free
    .filter(({ record }) => dueAt(record, spec) <= now)
    .sort((a, b) => rank(a) - rank(b) || dueAt(a.record, spec) - dueAt(b.record, spec) || compareText(a.name, b.name));
  return [...groupBy(due, (node) => `${rank(node)} ${node.group}`).values()].flat();
}

/** Nodes that lacked only others to be judged with come along before their time, whenever others go. */
export function companionsOf(batch: readonly FreeNode[], free: readonly FreeNode[]): FreeNode[] {
  return free.filter((node) => WANTS_COMPANY.includes(node.record.reason) && !batch.includes(node));
}
