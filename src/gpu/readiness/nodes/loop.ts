import type { GpuReadinessPolicy } from "../../../api/gpu-readiness-policy.ts";
import { type NodeRecord, POLICY_LABEL } from "../../../api/node-readiness.ts";
import { millisecondsOf } from "../../../base/duration.ts";
import { ignoring } from "../../../kube/api-error.ts";
import { NODES, type Node } from "../../../kube/resources.ts";
import type { ReadinessServices } from "../services.ts";
import { countOf } from "../settings.ts";
import { conditionPatch, marksPatch } from "./marks.ts";
import { dueAt, leavesAt, nextRecord } from "./record.ts";

const WIDTH = 8;

export function startNodes(services: ReadinessServices): void {
  const { context, fleet } = services;
  const loop = new NodeLoop(services);
  const queue = context.queue("gpu-nodes", (name) => loop.reconcile(name), WIDTH);
  const addAll = (wanted: (name: string) => boolean): void => {
    for (const { metadata } of fleet.nodes.list()) if (wanted(metadata.name)) queue.add(metadata.name);
  };
  const awaitsQuarantine = (name: string): boolean =>
    fleet.recordOf(name)?.state === "failed" && !fleet.recordOf(name)?.held;

  fleet.nodes.onChange(({ after }) => after && queue.add(after.metadata.name));
  fleet.policies.onChange(({ before, after }) => {
    if (before?.metadata.generation !== after?.metadata.generation || before?.metadata.uid !== after?.metadata.uid)
      addAll(() => true);
    // Only the policy's status changed, so there may now be room under `maxQuarantined`.
    else addAll(awaitsQuarantine);
  });
  fleet.certifications.onChange(({ latest, after }) => {
    const { nodes = [], doubtedHelpers = [] } = latest.status ?? {};
    for (const { name, result } of [...nodes, ...doubtedHelpers]) if (result || !after) queue.add(name);
  });
}

/** Keeps each node's record up to date, and with it the node's labels, condition and taint. */
class NodeLoop {
  /** The nodes whose quarantine is being written. They already count against `maxQuarantined`. */
  private readonly quarantining = new Set<string>();

  constructor(private readonly services: ReadinessServices) {}

  async reconcile(name: string): Promise<number | undefined> {
    const { fleet } = this.services;
    const node = fleet.nodes.get(name);
    if (!node) return undefined;
    const policy = fleet.policyOf(node);
    const record = fleet.recordOf(name);
    if (!policy) {
      // Leave the taint on a node that we never managed: it registered with it, and its labels may not be set yet.
      if (record || node.metadata.labels?.[POLICY_LABEL] !== undefined) await this.store(node, undefined);
      else await this.showCondition(node, undefined);
      return undefined;
    }

    const next = nextRecord(record, { node, policy, result: fleet.resultFor(name), now: Date.now() });
    const stay = leavesAt(next, policy.spec) - Date.now();
    if (stay <= 0) return void (await this.store(node, undefined));
    if (next.state === "failed" && !next.held && this.mayQuarantine(policy)) {
      this.quarantining.add(name);
      next.held = true;
    }
    // A write queues the node again, so return now. That way, setting the taint never waits for a listing of pods.
    if (await this.store(node, next).finally(() => this.quarantining.delete(name))) return undefined;
    return Math.min(stay, await this.noteWait(node, next, policy));
  }

  private mayQuarantine(policy: GpuReadinessPolicy): boolean {
    if (policy.spec.mode === "ReportOnly") return false;
    const { fleet } = this.services;
    const names = fleet.nodesOf(policy).map(({ metadata }) => metadata.name);
    const quarantined = names.filter((name) => {
      const record = fleet.recordOf(name);
      return this.quarantining.has(name) || (record?.state === "failed" && record.held);
    });
    return quarantined.length < countOf(policy.spec.maxQuarantined, names.length);
  }

  /** Records what keeps a due node from being certified. Returns the milliseconds until the next look. */
  private async noteWait(node: Node, record: NodeRecord, { spec }: GpuReadinessPolicy): Promise<number> {
    const { fleet, availability } = this.services;
    const { name } = node.metadata;
    const late = Date.now() - dueAt(record, spec);
    const poll = millisecondsOf(spec.idlePollInterval);
    if (late < 0 || fleet.isInUse(name)) {
      await this.store(node, { ...record, waiting: undefined, overdue: late < 0 ? undefined : record.overdue });
      return late < 0 ? -late : poll;
    }
    const needs = { checks: spec.checks, despiteCordon: record.requested ?? false };
    const waiting =
      (await availability.obstacleFor(name, needs, poll))?.message ?? fleet.recentSkip(name, poll)?.message;
    const overdue = late > millisecondsOf(spec.overdueAfter) && (waiting !== undefined || record.overdue);
    await this.store(node, { ...record, waiting, overdue: overdue || undefined });
    return poll;
  }

  /** Writes the record and its marks to the Node. Returns whether anything had to be written. */
  private async store(node: Node, record: NodeRecord | undefined): Promise<boolean> {
    const { context, fleet } = this.services;
    const patch = marksPatch(node, record);
    if (!patch) return this.showCondition(node, record);
    const before = fleet.recordOf(node.metadata.name);
    const stored = await context.client.patch(NODES, node.metadata, patch).catch(ignoring("NotFound"));
    if (!stored) return true;
    fleet.nodes.remember(stored);
    announce(this.services, stored, before, record);
    await this.showCondition(stored, record);
    return true;
  }

  private async showCondition(node: Node, record: NodeRecord | undefined): Promise<boolean> {
    const { context, fleet } = this.services;
    const patch = conditionPatch(node, record, Date.now());
    if (!patch) return false;
    const options = { type: "strategic", subresource: "status" } as const;
    const stored = await context.client.patch(NODES, node.metadata, patch, options).catch(ignoring("NotFound"));
    if (stored) fleet.nodes.remember(stored);
    return true;
  }
}

/** Emits the Events and counts the metrics for a change of a node's record that was just stored. */
function announce(
  { context: { events }, metrics }: ReadinessServices,
  node: Node,
  before?: NodeRecord,
  after?: NodeRecord,
): void {
  if (!after) {
    if (before) events.normal(node, "GpuUnmanaged", `The policy ${before.policy} no longer looks after it.`);
    return;
  }
  const { state, message, policy } = after;
  const isNews =
    after.epoch !== before?.epoch &&
    (state !== before?.state || message !== before.message || after.certification !== before.certification);
  if (isNews) {
    const reason = `Gpu${state.charAt(0).toUpperCase()}${state.slice(1)}`;
    const said = after.check ? `${after.check}: ${message}` : message;
    if (state === "failed" || state === "inconclusive") events.warning(node, reason, said);
    else events.normal(node, reason, said);
    metrics.transitions.inc({ policy, state });
  }
  if (state === "failed" && after.held && !(before?.state === "failed" && before.held))
    events.warning(node, "GpuQuarantined", "It is kept out of service until it passes or is released.");
  if (after.overdue && !before?.overdue)
    events.warning(node, "GpuOverdue", `Its certification is overdue. ${after.waiting ?? ""}`.trim());
}
