export interface IsolationNode {
  readonly name: string;
  readonly group: string;
  /** A helper is borrowed as a partner for other nodes. It gets no verdict, and counts as good once it passes here. */
  readonly helper?: boolean;
  /** An unavailable node gets no more runs, but its earlier results still count. */
  readonly unavailable?: boolean;
}

/** A finished run. */
export interface Trial {
  readonly id: string;
  readonly nodes: readonly string[];
  /** `void` proves nothing about the hardware. `faulty` proves some nodes bad, and nothing about the others. */
  readonly outcome: "pass" | "fail" | "void" | { readonly faulty: readonly string[] };
}

/** The input of fault isolation: one check on nodes with the same hardware. */
export interface IsolationProblem {
  /** Leave out any node that has changed since its trials, so that a failure beside it proves nothing. */
  readonly nodes: readonly IsolationNode[];
  /** The trials, oldest first. */
  readonly trials: readonly Trial[];
  /** How many rounds the trials took. */
  readonly rounds: number;
  readonly maxNodesPerRun: number;
}

/** The nodes of each run. */
export type Runs = string[][];

export type NodeDoubt =
  /** The node never ran, because no second node was available. */
  | "NoPartner"
  /** The node failed, but not beside enough nodes that are known to be good. */
  | "NoProvenPartner"
  /** One bad link would explain all the node's failures. */
  | "NodeOrLink"
  /** The node passed, but was also in a failure that nothing explains. */
  | "Intermittent"
  | "BadSetup";

export type NodeVerdict =
  | { readonly result: "good" }
  | { readonly result: "bad"; readonly trial: Trial }
  | { readonly result: "unknown"; readonly doubt: NodeDoubt; readonly trial: Trial | undefined };

export interface LinkFault {
  /** The two groups, or none if the link joins only the trial's nodes. */
  readonly groups: string[];
  /** Two good nodes that failed together. */
  readonly trial: Trial;
}

export interface IsolationConclusion {
  readonly verdicts: Map<string, NodeVerdict>;
  readonly links: LinkFault[];
  /** The number of pairs of groups that should have been tested together, but were neither cleared nor found bad. */
  readonly untestedLinks: number;
}
