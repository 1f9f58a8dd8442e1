import type { NodeState, Turn } from "../../api/node-state.ts";
import type { Log } from "../../kube/log.ts";
import type { Desired } from "../rules/merge.ts";
import { describePlan } from "../rules/plan.ts";
import type { Rules } from "../rules/policy.ts";
import { type Assessment, assess, explain } from "./assess.ts";
import { begin, Execution, type Means } from "./execute/execution.ts";
import type { Journal, State } from "./state/format.ts";
import { type Answer, answer, answerOf, blockedStatus, type Status, statusOf } from "./status.ts";

/** What the cluster asks of this node. */
export interface Orders {
  readonly nodeState: NodeState;
  readonly desired: Desired;
  /** Absent until the policy's status is current. */
  readonly rules: Rules | undefined;
}

export interface Cluster {
  /** Absent while the node has no NodeState. */
  orders(): Orders | undefined;
  report(status: Status): Promise<void>;
  /** Reports too, but is refused if the NodeState is no longer `seen`. */
  claim(seen: NodeState, status: Status): Promise<void>;
}

/** Keeps nothing in memory: each pass starts from the node's disk, as the first one after a crash does. */
export class Agent {
  readonly #means: Means;
  readonly #log: Log;

  constructor(means: Means, log: Log) {
    this.#means = means;
    this.#log = log;
  }

  /** `cluster` is absent until the API server has first answered. */
  async pass(cluster: Cluster | undefined): Promise<void> {
    try {
      let state = this.#means.records.load();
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

  async #follow(cluster: Cluster, state: State): Promise<void> {
    const orders = cluster.orders();
    if (!orders) return;
    const { nodeState, desired, rules } = orders;
    const assessment = await assess(this.#means, state, desired, rules);
    this.#means.records.tidy(assessment.state);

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
    cluster: Cluster,
    nodeState: NodeState,
    turn: Turn,
    { state, work, blocked }: Assessment,
  ): Promise<Journal | Answer> {
    if (work?.plan.id !== turn.plan) return answer(turn.id, "Declined", blocked ?? "the plan has changed");
    const { plan, actions, survey } = work;
    const summary = describePlan(plan);
    // Our copy may be old, and the node back at work. Only the API server can say that the turn still stands.
    await cluster.claim(nodeState, { ...nodeState.status, execution: answer(turn.id, "Running", summary) });
    try {
      const intent = { turn: turn.id, summary, edits: survey.edits, actions, next: survey.next };
      return begin(this.#means, state, intent, survey.contents);
    } catch (error) {
      this.#means.records.tidy(state);
      return answer(turn.id, "Failed", `${summary} failed: ${explain(error)}. Nothing was changed.`);
    }
  }

  async #execute(state: State, journal: Journal, how: "run" | "resume"): Promise<State> {
    this.#log.info(how === "run" ? "executing" : "resuming", { turn: journal.turn, summary: journal.summary });
    const ended = await new Execution(this.#means, state, journal)[how]();
    if (ended.outcome) this.#log.info("executed", answerOf(ended.outcome));
    return ended;
  }
}

/** A turn that was declined is only in the status, and one that has just ended is only on the disk. */
function lastAnswer({ spec, status }: NodeState, { outcome }: State): Answer | undefined {
  const said = status?.execution;
  if (outcome && [spec.turn?.id, said?.turn].includes(outcome.turn)) return answerOf(outcome);
  // With neither a journal nor an outcome, the agent stopped between claiming the turn and starting on it.
  return said?.result === "Running" ? undefined : said;
}
