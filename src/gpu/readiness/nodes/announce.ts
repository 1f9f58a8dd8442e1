import type { NodeRecord } from "../../../api/node-readiness.ts";
import type { Node } from "../../../kube/resources.ts";
import type { ReadinessServices } from "../services.ts";

/** Emits the Events and counts the metrics for a change of a node's record that was just stored. */
export function announce(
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
