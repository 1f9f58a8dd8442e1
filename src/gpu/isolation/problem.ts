export interface IsolationNode {
  readonly name: string;
  readonly group: string;
  /** A helper only lends itself to the runs of others. It gets no verdict, and counts as good once it has passed here. */
  readonly helper?: boolean;
  /** Its results stand, but it takes no more runs. */
  readonly unavailable?: boolean;
}

/** A finished run. */
export interface Trial {
  readonly id: string;
  readonly nodes: readonly string[];
  /** `void` says nothing of any hardware. `faulty` is proven against some nodes, and says nothing of the others. */
  readonly outcome: "pass" | "fail" | "void" | { readonly faulty: readonly string[] };
}

/** One check on nodes of like hardware. */
export interface IsolationProblem {
  /** Leave out a node that has changed since its trials: a failure beside it then proves nothing. */
  readonly nodes: readonly IsolationNode[];
  /** Oldest first. */
  readonly trials: readonly Trial[];
  /** How many rounds the trials took. */
  readonly rounds: number;
  readonly maxNodesPerRun: number;
}

/** The nodes of each run. */
export type Runs = string[][];

export type NodeDoubt =
  /** It never ran, for want of a second node. */
  | "NoPartner"
  /** It failed, but not beside enough nodes that are known to be good. */
  | "NoProvenPartner"
  /** One bad link would explain all its failures. */
  | "NodeOrLink"
  /** It passed, and was also in a failure that nothing explains. */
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
  /** Pairs of groups that were to be tried together, and are neither cleared nor reported. */
  readonly untestedLinks: number;
}
