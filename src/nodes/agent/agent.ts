import type { NodeState, Turn } from "../../api/node-state.ts";
import type { Log } from "../../kube/log.ts";
import type { DesiredItems } from "../rules/merge.ts";
import { describePlan } from "../rules/plan.ts";
import type { DisruptionRules } from "../rules/policy.ts";
import { type Assessment, assess, explain } from "./assess.ts";
import { type AgentServices, begin, Execution } from "./execute/execution.ts";
import type { AgentState, Journal } from "./state/format.ts";
import { type AgentStatus, answer, answerOf, blockedStatus, statusOf, type TurnAnswer } from "./status.ts";

/** What the cluster asks of this node. */
export interface Orders {
  readonly nodeState: NodeState;
  readonly desired: DesiredItems;
  /** Absent until the policy's status is current. */
  readonly rules: DisruptionRules | undefined;
}

export interface ClusterView {
  /** Absent while the node has no NodeState. */
  orders(): Orders | undefined;
  report(status: AgentStatus): Promise<void>;
  /** Reports too, but is refused if the NodeState is no longer `seen`. */
  claim(seen: NodeState, status: AgentStatus): Promise<void>;
}

/** Keeps nothing in memory: each pass starts from the node's disk, as the first one after a crash does. */
export class NodeAgent {
  readonly #services: AgentServices;
  readonly #log: Log;

  constructor(services: AgentServices, log: Log) {
    this.#services = services;
    this.#log = log;
  }

  /** `cluster` is absent until the API server has first answered. */
  async pass(cluster: ClusterView | undefined): Promise<void> {
    try {
      let state = this.#services.records.load();
      // First, and with no need of the API server: the unfinished change may be what cut the node off.
      if (state.journal) state = await this.#execute(state, state.journal, "resume");
      if (cluster) await this.#follow(cluster, state);
    } catch (error) {
      const blocked = explain(error);
      this.#log.error("cannot keep records on the node", { error: blocked });
      const orders = cluster?.orders();
      if (orders) await cluster?.report(blockedStatus(orders.nodeState.status, orders.desired.revision, blocked));
    }
  }

  async #follow(cluster: ClusterView, state: AgentState): Promise<void> {
    const orders = cluster.orders();
    if (!orders) return;
    const { nodeState, desired, rules } = orders;
    const assessment = await assess(this.#services, state, desired, rules);
    this.#services.records.tidy(assessment.state);

    let execution = lastAnswer(nodeState, state);
    const { turn } = nodeState.spec;
    if (turn?.phase === "Applying" && execution?.turn !== turn.id && rules) {
      const taken = await this.#take(cluster, nodeState, turn, assessment);
      if ("edits" in taken) return this.#follow(cluster, await this.#execute(assessment.state, taken, "run"));
      execution = taken;
    }
    await cluster.report(statusOf(nodeState.status, desired.revision, assessment, execution));
  }

  /** Journals the turn's work, or says why not. */
  async #take(
    cluster: ClusterView,
    nodeState: NodeState,
    turn: Turn,
    { state, work, blocked }: Assessment,
  ): Promise<Journal | TurnAnswer> {
    if (work?.plan.id !== turn.plan) return answer(turn.id, "Declined", blocked ?? "the plan has changed");
    const { plan, actions, survey } = work;
    const summary = describePlan(plan);
    // Our copy may be old, and the node back at work. Only the API server can say that the turn still stands.
    await cluster.claim(nodeState, { ...nodeState.status, execution: answer(turn.id, "Running", summary) });
    try {
      const intent = { turn: turn.id, summary, edits: survey.edits, actions, next: survey.next };
      return begin(this.#services, state, intent, survey.contents);
    } catch (error) {
      this.#services.records.tidy(state);
      return answer(turn.id, "Failed", `${summary} failed: ${explain(error)}. Nothing was changed.`);
    }
  }

  async #execute(state: AgentState, journal: Journal, how: "run" | "resume"): Promise<AgentState> {
    this.#log.info(how === "run" ? "executing" : "resuming", { turn: journal.turn, summary: journal.summary });
    const ended = await new Execution(this.#services, state, journal)[how]();
    if (ended.outcome) this.#log.info("executed", answerOf(ended.outcome));
    return ended;
  }
}

/** A turn that was declined is only in the status, and one that has just ended is only on the disk. */
function lastAnswer({ spec, status }: NodeState, { outcome }: AgentState): TurnAnswer | undefined {
  const said = status?.execution;
  if (outcome && [spec.turn?.id, said?.turn].includes(outcome.turn)) return answerOf(outcome);
  // With neither a journal nor an outcome, the agent stopped between claiming the turn and starting on it.
  return said?.result === "Running" ? undefined : said;
}
