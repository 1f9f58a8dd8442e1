import type { NodeState, Turn } from "../../api/node-state.ts";
import type { Desired } from "../../api/nodes/merge.ts";
import { describePlan } from "../../api/nodes/plan.ts";
import type { Rules } from "../../api/nodes/policy.ts";
import type { Log } from "../kube/log.ts";
import { type Assessment, assess, explain } from "./assess.ts";
import { begin, Execution, type Means } from "./execute/execution.ts";
import type { Journal, State } from "./state/format.ts";
import { type Answer, answer, answerOf, blockedStatus, type Status, statusOf } from "./status.ts";

/** What the cluster asks of this node. */
export interface Orders {
  readonly nodeState: Pick<NodeState, "spec" | "status">;
  readonly desired: Desired;
  /** Absent until the policy's status is current. */
  readonly rules: Rules | undefined;
}

export interface Cluster {
  /** Absent while the API server has not answered, or the node has no NodeState. */
  orders(): Orders | undefined;
  report(status: Status): Promise<void>;
}

/** Keeps nothing in memory: each pass starts from the node's disk, as the first one after a crash does. */
export class Agent {
  readonly #means: Means;
  readonly #cluster: Cluster;
  readonly #log: Log;

  constructor(means: Means, cluster: Cluster, log: Log) {
    this.#means = means;
    this.#cluster = cluster;
    this.#log = log;
  }

  async pass(): Promise<void> {
    try {
      let state = this.#means.records.load();
      // First, and with no need of the API server: the unfinished change may be what cut the node off.
      if (state.journal) state = await this.#execute(state, state.journal, "resume");
      await this.#follow(state);
    } catch (error) {
      const blocked = explain(error);
      this.#log.error("cannot keep records on the node", { error: blocked });
      const orders = this.#cluster.orders();
      if (orders) await this.#cluster.report(blockedStatus(orders.nodeState.status, orders.desired.revision, blocked));
    }
  }

  async #follow(state: State): Promise<void> {
    const orders = this.#cluster.orders();
    if (!orders) return;
    const { nodeState, desired, rules } = orders;
    const assessment = await assess(this.#means, state, desired, rules);
    this.#means.records.tidy(assessment.state);

    let execution = lastAnswer(nodeState, state);
    const { turn } = nodeState.spec;
    const answered = execution?.turn === turn?.id && execution?.result !== "Running";
    if (turn?.phase === "Applying" && !answered && rules) {
      const taken = this.#take(turn, assessment);
      if ("edits" in taken) return this.#follow(await this.#execute(assessment.state, taken, "run"));
      execution = taken;
    }
    await this.#cluster.report(statusOf(nodeState.status, desired.revision, assessment, execution));
  }

  /** Journals the turn's work, or says why not. */
  #take(turn: Turn, { state, work, blocked }: Assessment): Journal | Answer {
    if (work?.plan.id !== turn.plan) return answer(turn.id, "Declined", blocked ?? "the plan has changed");
    const { plan, actions, survey } = work;
    const summary = describePlan(plan);
    try {
      const intent = { turn: turn.id, summary, edits: survey.edits, actions, next: survey.next };
      return begin(this.#means, state, intent, survey.contents);
    } catch (error) {
      return answer(turn.id, "Failed", `${summary} failed: ${explain(error)}. Nothing was changed.`);
    }
  }

  async #execute(state: State, journal: Journal, how: "run" | "resume"): Promise<State> {
    const { turn, summary } = journal;
    this.#log.info(how === "run" ? "executing" : "resuming", { turn, summary });
    const orders = this.#cluster.orders();
    if (orders)
      await this.#cluster
        .report({ ...orders.nodeState.status, execution: answer(turn, "Running", summary) })
        .catch((error) => this.#log.warn("could not report the start", { error }));
    const ended = await new Execution(this.#means, state, journal)[how]();
    if (ended.outcome) this.#log.info("executed", answerOf(ended.outcome));
    return ended;
  }
}

/** A turn that was declined is only in the status, and one that has just ended is only on the disk. */
function lastAnswer({ spec, status }: Orders["nodeState"], { outcome }: State): Answer | undefined {
  const current = outcome && [spec.turn?.id, status?.execution?.turn].includes(outcome.turn);
  return current ? answerOf(outcome) : status?.execution;
}
