import type { CertificationMember, Link } from "../../../api/certification.ts";
import type { RunVerdict } from "../../../api/check-run.ts";
import type { Isolation } from "../../../api/gpu-readiness-policy.ts";
import type { IsolationNode, Runs } from "../../isolation/problem.ts";
import type { NodeObstacle } from "../obstacles.ts";

export const OUTLIER = "PeerOutlier";

/** A finished run that ran, after it was set beside its peers. */
export interface JudgedRun {
  readonly run: string;
  readonly nodes: readonly string[];
  readonly verdict: Exclude<RunVerdict, "NotRun">;
  readonly reason: string;
  readonly message: string;
  readonly faultyNodes?: readonly string[] | undefined;
  /** It passed, but a threshold against the peers had too few of them. */
  readonly lacksPeers?: boolean;
}

export interface Participant extends IsolationNode {
  readonly obstacle?: NodeObstacle | undefined;
  /** Why it did not pass this check the last time. Going without a partner or peers must not clear that. */
  readonly lastReason?: string | undefined;
  readonly epoch?: string | undefined;
}

/** One check on the nodes of one kind of hardware. */
export interface Cohort {
  readonly nodes: readonly Participant[];
  /** Oldest first. */
  readonly results: readonly JudgedRun[];
  readonly rounds: number;
  readonly isolation: Isolation;
}

/** Without a `result`, the node goes on to the next check. */
export type NodeConclusion = Pick<CertificationMember, "result" | "reason" | "message" | "run">;

export interface CohortConclusion {
  readonly nodes: ReadonlyMap<string, NodeConclusion>;
  readonly links: readonly Omit<Link, "check">[];
  readonly untestedLinks: number;
}

/** How the checks of one scope are planned and judged. Pure. */
export interface CheckStrategy {
  wantsHelpers(cohort: Cohort): boolean;
  /** The next round, which is empty when the stage is over. */
  plan(cohort: Cohort): Runs;
  conclude(cohort: Cohort): CohortConclusion;
}

export function skipped({ reason, message }: NodeObstacle): NodeConclusion {
  return { result: "Skipped", reason, message };
}

export function citing(result: NodeConclusion["result"], { run, reason, message }: JudgedRun): NodeConclusion {
  return { result, reason, message, run };
}

export function passed({ lastReason }: Participant, passes: readonly JudgedRun[]): NodeConclusion {
  if (!passes.every(({ lacksPeers }) => lacksPeers)) return {};
  const message = "There were too few like runs to compare it with.";
  return lastReason === OUTLIER
    ? { result: "Inconclusive", reason: "TooFewPeers", message, run: passes.at(-1)?.run }
    : { message };
}

/** Helpers that failed where nothing else was in doubt. That convicts none, but their own pass no longer stands. */
export function doubtedHelpers({ nodes, results }: Cohort): CertificationMember[] {
  const proven = new Set(results.flatMap((result) => (result.verdict === "Passed" ? result.nodes : [])));
  return nodes.flatMap(({ name, helper, epoch }) => {
    if (!helper || proven.size === 0 || proven.has(name)) return [];
    const failure = results.find(({ verdict, nodes, faultyNodes }) => {
      if (verdict === "Faulty") return faultyNodes?.includes(name);
      return verdict === "Suspect" && nodes.includes(name) && nodes.every((each) => each === name || proven.has(each));
    });
    if (!failure) return [];
    return { name, epoch, ...citing("Inconclusive", failure), message: `It failed as a helper. ${failure.message}` };
  });
}
