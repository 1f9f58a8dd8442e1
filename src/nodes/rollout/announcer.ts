import { Counter } from "prom-client";
import { GROUP } from "../../api/names.ts";
import type { Turn } from "../../api/node-state.ts";
import { abbreviate } from "../../base/text.ts";
import { isGpuWorkload } from "../../gpu/rules/pods.ts";
import type { ControllerContext } from "../../kube/controller-context.ts";
import { reloadsUnderWorkloads } from "../rules/actions.ts";
import { describePlan } from "../rules/plan.ts";
import type { RolloutMember } from "./member.ts";
import { podName, runningPodsOn } from "./pods.ts";

const AVOIDED_ANNOTATION = `${GROUP}/reboot-avoided`;

/** Returns the Node annotation to set after a turn. A reboot clears it: the node has then booted with every change. */
export function avoidedRebootMark({ avoidsReboot, actions, configs, since }: Turn): Record<string, string | null> {
  if (avoidsReboot) return { [AVOIDED_ANNOTATION]: JSON.stringify({ time: since, actions, configs }) };
  return actions.includes("Reboot") ? { [AVOIDED_ANNOTATION]: null } : {};
}

/** Reports turns in Events on their Nodes, and in metrics. */
export class Announcer {
  private readonly avoided: Counter;
  private readonly changes: Counter<"result">;

  constructor(private readonly context: ControllerContext) {
    const registers = [context.metrics];
    this.avoided = new Counter({
      name: "kubegraft_reboots_avoided_total",
      help: "Node changes that the default policy would have rebooted for, and the user's did not.",
      registers,
    });
    this.changes = new Counter({
      name: "kubegraft_node_changes_total",
      help: "Turns of nodes, by whether the plan was applied or by what failed.",
      labelNames: ["result"],
      registers,
    });
  }

  async warningFor({ name }: RolloutMember, { actions, drained }: Turn): Promise<string | undefined> {
    if (drained || !reloadsUnderWorkloads(actions)) return undefined;
    const { client, namespace } = this.context;
    const busy = (await runningPodsOn(client, name)).filter((pod) => isGpuWorkload(pod, namespace));
    if (busy.length === 0) return undefined;
    return `DaemonReload without a drain can take the GPUs from ${abbreviate(busy.map(podName), 3)}; add Drain to the policy entry`;
  }

  started({ node }: RolloutMember, turn: Turn, warning?: string): void {
    if (warning) this.context.events.warning(node, "DaemonReloadOnBusyGpus", warning);
    this.context.events.normal(node, turn.phase, describePlan(turn));
  }

  applied({ node }: RolloutMember, turn: Turn): void {
    this.changes.inc({ result: "Applied" });
    this.context.events.normal(node, "ExecutionSucceeded", describePlan(turn));
    if (!turn.avoidsReboot) return;
    this.avoided.inc();
    this.context.events.normal(node, "RebootAvoided", `the policy replaced a reboot with ${describePlan(turn)}`);
  }

  returnedUnchecked({ node }: RolloutMember): void {
    // Test only the resource name. That covers MIG slices, and a count that is zero until the device plugin is back.
    if (!Object.keys(node.status?.capacity ?? {}).some((resource) => resource.startsWith("nvidia.com/"))) return;
    const message = "back in service after a drain with no GPU checks, as no GpuReadinessPolicy selects the node";
    this.context.events.warning(node, "NotCertified", message);
  }

  failed({ node }: RolloutMember, failure: string, message: string): void {
    this.changes.inc({ result: failure });
    this.context.events.warning(node, failure, message);
  }
}
