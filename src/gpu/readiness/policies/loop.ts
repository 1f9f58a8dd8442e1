// The loop for each policy: it writes the status, creates Certifications for due nodes, and deletes old ones.

import { Certification } from "../../../api/certification.ts";
import { GpuReadinessPolicy, PROVEN_CONDITION } from "../../../api/gpu-readiness-policy.ts";
import { GROUP } from "../../../api/names.ts";
import { POLICY_LABEL } from "../../../api/node-readiness.ts";
import { millisecondsOf } from "../../../base/duration.ts";
import { ignoring } from "../../../kube/api-error.ts";
import { controlledBy, controllerOf } from "../../../kube/owners.ts";
import type { Node } from "../../../kube/resources.ts";
import { selects } from "../../../kube/selector.ts";
import { isConcluded } from "../../rules/finished.ts";
import { groupOf } from "../../rules/selection.ts";
import type { ReadinessServices } from "../services.ts";
import { companionsOf, dueInOrder, type FreeNode, roomFor, startAt } from "./batch.ts";
import { expired } from "./history.ts";
import { policyStatus } from "./status.ts";

/** The finalizer delays the deletion of a policy until its labels and taints are off the nodes. */
const FINALIZER = `${GROUP}/release-nodes`;
/** Each reconcile reads every node, so this delay merges a burst of changes into one. */
const SETTLE_MILLISECONDS = 200;
/** A new policy waits until all its nodes have records, to test them together. It gives up waiting after this long. */
const TAKEOVER_MILLISECONDS = 120_000;
/** Policies share no node, so one that lists many nodes' pods need not hold up the others. */
const WIDTH = 4;

export function startPolicies(services: ReadinessServices): void {
  const { context, fleet } = services;
  const queue = context.queue("gpu-policies", (name) => reconcile(services, name), WIDTH);
  const addAll = (): void => {
    for (const { metadata } of fleet.policies.list()) queue.addAfter(metadata.name, SETTLE_MILLISECONDS);
  };
  fleet.policies.onChange(addAll);
  fleet.nodes.onChange(addAll);
  fleet.certifications.onChange(addAll);
}

async function reconcile(services: ReadinessServices, name: string): Promise<number | undefined> {
  const { context, fleet } = services;
  const found = fleet.policies.get(name);
  if (!found) return undefined;
  const hasNodes = (): boolean => fleet.nodes.list().some(({ metadata }) => metadata.labels?.[POLICY_LABEL] === name);
  const { deletionTimestamp } = found.metadata;
  if (deletionTimestamp) {
    if (!hasNodes()) await setFinalizer(services, found, false);
    return undefined;
  }

  const policy = await setFinalizer(services, found, true);
  const nodes = fleet.nodesOf(policy);
  await report(services, policy, nodes);
  const owned = fleet.certifications
    .list()
    .filter(({ metadata }) => metadata.ownerReferences?.some(({ uid }) => uid === policy.metadata.uid));
  const again = await certifyDueNodes(services, policy, nodes, owned);
  for (const { metadata } of expired(owned, policy.spec.historyLimit, fleet.recordOf))
    await context.client.delete(Certification, metadata);
  return again;
}

async function setFinalizer(
  { context, fleet }: ReadinessServices,
  policy: GpuReadinessPolicy,
  wanted: boolean,
): Promise<GpuReadinessPolicy> {
  const { finalizers = [], resourceVersion } = policy.metadata;
  if (finalizers.includes(FINALIZER) === wanted) return policy;
  const next = wanted ? [...finalizers, FINALIZER] : finalizers.filter((each) => each !== FINALIZER);
  const patch = { metadata: { resourceVersion, finalizers: next } };
  const stored = await context.client.patch(GpuReadinessPolicy, policy.metadata, patch).catch(ignoring("NotFound"));
  return stored && wanted ? fleet.policies.remember(stored) : policy;
}

async function report(
  { context, fleet }: ReadinessServices,
  policy: GpuReadinessPolicy,
  nodes: readonly Node[],
): Promise<void> {
  const records = new Map(nodes.map(({ metadata: { name } }) => [name, fleet.recordOf(name)]));
  const ceded = fleet.nodes
    .list()
    .filter(({ metadata }) => !records.has(metadata.name) && selects(policy.spec.nodeSelector, metadata.labels))
    .map(({ metadata }) => metadata.name);
  const status = policyStatus(policy, records, ceded, Date.now());
  if (!(await fleet.policies.saveStatus(policy, status))) return;

  for (const { type, status: holds, message } of status.conditions ?? []) {
    const held = policy.status?.conditions?.find((each) => each.type === type)?.status;
    if (type !== PROVEN_CONDITION && holds === "True" && held !== "True") context.events.warning(policy, type, message);
  }
}

async function certifyDueNodes(
  services: ReadinessServices,
  policy: GpuReadinessPolicy,
  nodes: readonly Node[],
  owned: readonly Certification[],
): Promise<number | undefined> {
  const { spec } = policy;
  const underWay = owned.filter((each) => !isConcluded(each) && controllerOf(each));
  const room = roomFor(spec, nodes.length, underWay.flatMap((each) => each.spec.nodes ?? []).length);
  if (room <= 0) return undefined;
  const free = freeNodes(services, policy, nodes);
  const wait = startAt(free, spec) - Date.now();
  const poll = millisecondsOf(spec.idlePollInterval);
  // No event announces that a skipped node may be retried, so poll.
  if (wait > 0) return Math.min(wait, poll);
  const isTakingOver = nodes.some(
    ({ metadata }) => services.fleet.recordOf(metadata.name)?.policy !== policy.metadata.name,
  );
  if (isTakingOver && -wait < TAKEOVER_MILLISECONDS) return poll;

  const batch: FreeNode[] = [];
  const fillFrom = async (candidates: readonly FreeNode[]): Promise<void> => {
    for (const node of candidates) {
      if (batch.length === room) return;
      const needs = { checks: spec.checks, despiteCordon: node.record.requested ?? false };
      if (!(await services.availability.obstacleFor(node.name, needs, poll))) batch.push(node);
    }
  };
  await fillFrom(dueInOrder(free, spec, Date.now()));
  if (batch.length === 0) return poll;
  await fillFrom(companionsOf(batch, free));
  await create(services, policy, batch.map(({ name }) => name).sort());
  return SETTLE_MILLISECONDS;
}

/** The nodes that no Certification has or waits for, and that are not known to be unavailable. */
function freeNodes(
  { fleet }: ReadinessServices,
  { metadata, spec }: GpuReadinessPolicy,
  nodes: readonly Node[],
): FreeNode[] {
  const unstarted = fleet.certifications.list().filter((each) => !each.status?.startedAt && !isConcluded(each));
  const awaited = new Set(
    unstarted.flatMap((each) => (each.spec.policy === metadata.name ? fleet.targetsOf(each) : [])),
  );
  const poll = millisecondsOf(spec.idlePollInterval);
  return nodes.flatMap((node) => {
    const { name } = node.metadata;
    const record = fleet.recordOf(name);
    if (record?.policy !== metadata.name || record.waiting !== undefined) return [];
    if (awaited.has(name) || fleet.isInUse(name) || fleet.resultFor(name) || fleet.recentSkip(name, poll)) return [];
    return { name, record, group: groupOf(node, spec.isolation) };
  });
}

/** Creates the next Certification. Its name is numbered, so a retry after a lost response makes no duplicate. */
async function create(
  { context, fleet }: ReadinessServices,
  policy: GpuReadinessPolicy,
  nodes: string[],
): Promise<void> {
  const { name } = policy.metadata;
  const last = fleet.certifications.list().reduce((highest, { metadata }) => {
    const [, prefix, number] = /^(.*)-(\d{1,12})$/.exec(metadata.name) ?? [];
    return prefix === name ? Math.max(highest, Number(number)) : highest;
  }, 0);
  const metadata = {
    name: `${name}-${last + 1}`,
    labels: { [POLICY_LABEL]: name },
    ownerReferences: [controlledBy(policy)],
  };
  const created = await context.client
    .create(Certification, { metadata, spec: { policy: name, nodes } })
    .catch(ignoring("AlreadyExists"));
  if (created) fleet.certifications.remember(created);
}
