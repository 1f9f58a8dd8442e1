import { GROUP } from "../../api/names.ts";
import { REQUEST_ANNOTATION } from "../../api/node-readiness.ts";
import type { NodePlan, Turn } from "../../api/node-state.ts";
import type { ControllerContext } from "../../kube/controller-context.ts";
import { NODES, type Node } from "../../kube/resources.ts";
import { Announcer, avoidedRebootMark } from "./announcer.ts";
import type { RolloutFleet } from "./fleet.ts";
import { policyHold } from "./hold.ts";
import type { RolloutIntent } from "./intent.ts";
import type { RolloutMember } from "./member.ts";
import { AWAITING_CHECKS, nextMove, type TurnFailure, timeLeft } from "./next-move.ts";
import { evictAll, mustLeave, runningPodsOn } from "./pods.ts";
import { adoptedTurn, enter, retriesAfter, turnFor } from "./turn.ts";

/** Marks a cordon as ours. It is set and removed in the same write as the cordon. */
const CORDON_ANNOTATION = `${GROUP}/cordoned`;
const DRAIN_POLL = { first: 250, most: 5000 };

/**
 * Carries out the moves that `nextMove` chooses. The order of writes makes a crash between two of them harmless: a turn
 * is stored before its cordon is set and removed after it is lifted, and a certification request is stored before the
 * phase that waits for it.
 */
export class Turns {
  private readonly announcer: Announcer;

  constructor(
    private readonly context: ControllerContext,
    private readonly fleet: RolloutFleet,
  ) {
    this.announcer = new Announcer(context);
  }

  start(member: RolloutMember, plan: NodePlan): Promise<void> {
    return this.begin(member, turnFor(member, plan));
  }

  /** Makes one node's next move. Returns the milliseconds after which to look again. */
  async advance(name: string): Promise<number | undefined> {
    const member = this.fleet.member(name);
    if (!member) return undefined;
    const { intent } = this.fleet;
    const { turn } = member;
    if (!turn) {
      await this.idle(member);
      return undefined;
    }

    const now = Date.now();
    const move = nextMove(member, turn, {
      settings: intent.settings,
      policyHold: policyHold(intent, now),
      halted: this.fleet.isHalted(),
      now,
    });
    if (move.to === "drain") return this.drain(member, turn, intent);
    if (move.to === "wait") await this.rest(member, move.message ? enter(turn, turn.phase, move.message) : turn);
    if (move.to === "restart" && (await this.fleet.isCurrent(intent))) await this.start(member, move.plan);
    if (move.to === "finish") await this.finish(member, turn, move.applied);
    if (move.to === "release") await this.release(member);
    if (move.to === "fail") await this.fail(member, turn, move.failure, move.message);
    return move.to === "wait" ? move.recheck : undefined;
  }

  private async idle(member: RolloutMember): Promise<void> {
    // Read the Node again, because the cached copy may be from before the cordon was lifted.
    const node = hasOurCordon(member.node) ? await this.context.client.get(NODES, member) : undefined;
    await this.fleet.saveState(member, node && hasOurCordon(node) ? adoptedTurn(member) : undefined);
  }

  private async begin(member: RolloutMember, turn: Turn): Promise<void> {
    const warning = await this.announcer.warningFor(member, turn);
    await this.fleet.saveState(member, { ...turn, message: warning });
    this.announcer.started(member, turn, warning);
  }

  private async rest(member: RolloutMember, turn: Turn): Promise<void> {
    const { node } = member;
    if (turn.drained) await this.cordon(node);
    else if (turn.phase !== "Draining") await this.uncordon(node);
    await this.fleet.saveState(member, turn);
  }

  private async drain(member: RolloutMember, turn: Turn, intent: RolloutIntent): Promise<number | undefined> {
    const { client, namespace } = this.context;
    if (!member.node.spec?.unschedulable) {
      if (await this.fleet.isCurrent(intent)) await this.cordon(member.node);
      return undefined;
    }
    const pods = (await runningPodsOn(client, member.name)).filter((pod) => mustLeave(pod, turn.since, namespace));
    if (pods.length === 0) {
      if (await this.fleet.isCurrent(intent)) await this.begin(member, { ...enter(turn, "Applying"), drained: true });
      return undefined;
    }
    const waitsFor = await evictAll(client, pods);
    const { drainTimeout } = intent.settings;
    if (timeLeft(turn, drainTimeout, Date.now()) <= 0) {
      await this.fail(member, turn, "DrainTimedOut", `the drain did not end within ${drainTimeout}: ${waitsFor}`);
      return undefined;
    }
    await this.fleet.saveState(member, enter(turn, "Draining", waitsFor));
    return Math.min(DRAIN_POLL.first + (Date.now() - Date.parse(turn.since)) / 10, DRAIN_POLL.most);
  }

  private async finish(member: RolloutMember, turn: Turn, applied: boolean): Promise<void> {
    let { node } = member;
    const retries = applied ? turn.retries : retriesAfter(turn);
    const certifies = turn.drained && member.gpuPolicy !== undefined;
    const wanted = {
      ...(applied && avoidedRebootMark(turn)),
      ...(certifies && { [REQUEST_ANNOTATION]: `${turn.id}-${retries ?? 0}` }),
    };
    if (Object.entries(wanted).some(([key, value]) => (node.metadata.annotations?.[key] ?? null) !== value))
      node = await this.fleet.patchNode(node, { annotations: wanted });
    if (certifies) {
      const revision = applied ? turn.revision : member.target.revision;
      await this.fleet.saveState(member, { ...enter(turn, "Certifying", AWAITING_CHECKS), retries, revision });
    } else await this.release({ ...member, node });
    if (applied) this.announcer.applied(member, turn);
  }

  private async release(member: RolloutMember): Promise<void> {
    await this.uncordon(member.node);
    await this.fleet.saveState(member, undefined);
    if (member.turn?.drained && member.gpuPolicy === undefined) this.announcer.returnedUnchecked(member);
  }

  private async fail(member: RolloutMember, turn: Turn, failure: TurnFailure, message: string): Promise<void> {
    await this.fleet.saveState(member, { ...enter(turn, "Failed", message), failure });
    this.announcer.failed(member, failure, message);
  }

  private async cordon(node: Node): Promise<void> {
    if (node.spec?.unschedulable) return;
    await this.fleet.patchNode(node, { unschedulable: true, annotations: { [CORDON_ANNOTATION]: "true" } });
  }

  private async uncordon(node: Node): Promise<void> {
    if (!hasOurCordon(node)) return;
    await this.fleet.patchNode(node, { unschedulable: null, annotations: { [CORDON_ANNOTATION]: null } });
  }
}

function hasOurCordon({ metadata }: Node): boolean {
  return metadata.annotations?.[CORDON_ANNOTATION] !== undefined;
}
