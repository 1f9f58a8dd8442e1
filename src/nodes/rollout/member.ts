import { POLICY_LABEL, READINESS_LABEL } from "../../api/node-readiness.ts";
import { type NodeState, type Plan, SKIP_ANNOTATION, type Turn } from "../../api/node-state.ts";
import { isNodeReady, type Node } from "../../kube/resources.ts";
import { describeConflict } from "../rules/conflicts.ts";
import { mergeConfigs } from "../rules/merge.ts";
import type { Target } from "./intent.ts";

const NOTHING_APPLIED = mergeConfigs([]).revision;

/** What a node has left to do, going by a report of its agent that is current. */
export type Standing =
  | { readonly is: "updated" }
  | { readonly is: "unreported" }
  | { readonly is: "blocked"; readonly why: string }
  | { readonly is: "pending"; readonly plan: Plan };

/** All that the rollout knows of one node. */
export interface Member {
  readonly name: string;
  readonly node: Node;
  readonly state: NodeState | undefined;
  readonly turn: Turn | undefined;
  readonly target: Target;
  readonly standing: Standing;
  /** The GpuReadinessPolicy whose checks it must pass after a drain. */
  readonly gpuPolicy: string | undefined;
}

export function memberOf(
  node: Node,
  state: NodeState | undefined,
  target: Target,
  gpuPolicyExists: (name: string) => boolean,
): Member {
  const { name, labels } = node.metadata;
  const turn = state?.spec.turn;
  // A change that breaks the driver can take away the very labels by which the policy selects the node.
  const earlier = turn?.gpuPolicy !== undefined && gpuPolicyExists(turn.gpuPolicy) ? turn.gpuPolicy : undefined;
  const gpuPolicy = labels?.[POLICY_LABEL] ?? earlier;
  return { name, node, state, turn, target, standing: standingOf(state, target), gpuPolicy };
}

function standingOf(state: NodeState | undefined, target: Target): Standing {
  const { desiredRevision, appliedRevision, plan, blocked, execution } = state?.status ?? {};
  if (target.conflicts[0]) return { is: "blocked", why: describeConflict(target.conflicts[0]) };
  if (execution?.result === "Running") return { is: "unreported" };
  if (blocked !== undefined) return { is: "blocked", why: blocked };
  if (desiredRevision !== target.revision) return { is: "unreported" };
  if (!plan) return { is: appliedRevision === target.revision ? "updated" : "unreported" };
  const current = plan.revision === target.revision && plan.rules === target.rules;
  return current ? { is: "pending", plan } : { is: "unreported" };
}

/** Only these nodes count, so that a spare that is switched off holds up nothing. */
export function takesPart(member: Member): boolean {
  const { target, turn, state } = member;
  const applied = state?.status?.appliedRevision ?? NOTHING_APPLIED;
  return !isSkipped(member) && (target.configs.length > 0 || turn !== undefined || applied !== NOTHING_APPLIED);
}

export function isSkipped({ state }: Member): boolean {
  return state?.metadata.annotations?.[SKIP_ANNOTATION] === "true";
}

export function isReady({ node }: Member): boolean {
  return isNodeReady(node);
}

export function hasFailedChecks({ node }: Member): boolean {
  return node.metadata.labels?.[READINESS_LABEL] === "failed";
}

export function isUnavailable(member: Member): boolean {
  return member.turn !== undefined || member.node.spec?.unschedulable === true || !isReady(member);
}

/** From a failure until a later attempt on that node has succeeded. */
export function haltsRollout({ turn }: { readonly turn?: Turn | undefined }): boolean {
  return turn?.phase === "Failed" || turn?.retries !== undefined;
}
