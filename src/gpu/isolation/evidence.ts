import { remember } from "../../base/parallel.ts";
import { endsOf, type NamePair, pairsAmong } from "./pairs.ts";
import type { IsolationNode, IsolationProblem, Trial } from "./problem.ts";

/** What the trials prove about single nodes. It assumes only that a run passes when all its nodes and links are good. */
export class NodeEvidence {
  private readonly nodes: Map<string, IsolationNode>;
  private readonly trialsByNode = new Map<string, Trial[]>();
  private readonly proven = new Set<string>();
  private readonly convictions = new Map<string, Trial>();
  /** The pairs of groups that were together in a passing run. Two nodes of one group pair that group with itself. */
  private readonly clearedLinks = new Set<NamePair>();

  constructor(readonly problem: IsolationProblem) {
    this.nodes = new Map(problem.nodes.map((node) => [node.name, node]));
    for (const trial of problem.trials) this.take(trial);
    for (const name of this.convictions.keys()) this.proven.delete(name);
    for (const { name } of problem.nodes) {
      const trial = this.isSettled(name) ? undefined : this.convicting(name);
      if (trial) this.convictions.set(name, trial);
    }
  }

  isProven(name: string): boolean {
    return this.proven.has(name);
  }

  /** The trial that shows the node to be bad. */
  conviction(name: string): Trial | undefined {
    return this.convictions.get(name);
  }

  isSettled(name: string): boolean {
    return this.proven.has(name) || this.convictions.has(name);
  }

  get anyProven(): boolean {
    return this.proven.size > 0;
  }

  groupOf(name: string): string {
    return this.nodes.get(name)?.group ?? "";
  }

  isCleared(link: NamePair): boolean {
    return this.clearedLinks.has(link);
  }

  /** The links that the trial crossed and that no pass has cleared. */
  doubtfulLinks({ nodes }: Trial): NamePair[] {
    return this.linksAmong(nodes).filter((link) => !this.isCleared(link));
  }

  trialsOf(name: string, outcome?: Trial["outcome"]): Trial[] {
    const trials = this.trialsByNode.get(name) ?? [];
    return outcome === undefined ? trials : trials.filter((trial) => trial.outcome === outcome);
  }

  /** The node's failures in which all the others are known to be good. */
  failuresBesideProven(name: string): Trial[] {
    return this.trialsOf(name, "fail").filter(({ nodes }) =>
      nodes.every((each) => each === name || this.isProven(each)),
    );
  }

  private take(trial: Trial): void {
    const known = trial.nodes.filter((name) => this.nodes.has(name));
    if (typeof trial.outcome === "object") {
      for (const name of trial.outcome.faulty) this.convictions.set(name, trial);
      return;
    }
    for (const name of known) remember(this.trialsByNode, name, () => []).push(trial);
    if (trial.outcome !== "pass") return;
    for (const name of known) this.proven.add(name);
    for (const link of this.linksAmong(known)) this.clearedLinks.add(link);
  }

  private linksAmong(names: readonly string[]): NamePair[] {
    return pairsAmong(names.map((name) => this.groupOf(name)));
  }

  /** Returns a trial that proves the node bad: it has failed beside good nodes in ways that no single link explains. */
  private convicting(name: string): Trial | undefined {
    const failures = this.failuresBesideProven(name);

    const overGoodLinks = failures.filter((trial) => this.doubtfulLinks(trial).length === 0);
    const alwaysThere = overGoodLinks[0]?.nodes.filter((each) =>
      overGoodLinks.every(({ nodes }) => nodes.includes(each)),
    );
    if (alwaysThere?.length === 1) return overGoodLinks.at(-1);

    // If a group has no good node, no pass can clear its links. Failures with two other groups then count as proof.
    const own = this.groupOf(name);
    const pairs = failures.filter(({ nodes }) => nodes.length === 2);
    const others = new Set(pairs.flatMap((trial) => this.doubtfulLinks(trial)).flatMap(endsOf));
    const hasGoodNode = this.problem.nodes.some((node) => node.group === own && this.isProven(node.name));
    others.delete(own);
    return others.size >= 2 && !hasGoodNode ? pairs.at(-1) : undefined;
  }
}
