import { POLICY_LABEL, READINESS_LABEL } from "../../api/node-readiness.ts";
import { type NodePlan, type NodeState, SKIP_ANNOTATION, type Turn } from "../../api/node-state.ts";
import { isNodeReady, type Node } from "../../kube/resources.ts";
import { describeConflict } from "../rules/conflicts.ts";
import { EMPTY_REVISION } from "../rules/merge.ts";
import type { NodeTarget } from "./intent.ts";

/** What a node has left to do, according to its agent. `unreported` means that the report is missing or outdated. */
export type UpdateState =
  | { readonly is: "updated" }
  | { readonly is: "unreported" }
  | { readonly is: "blocked"; readonly why: string }
  | { readonly is: "pending"; readonly plan: NodePlan };

/** All that the rollout knows of one node. */
export interface RolloutMember {
  readonly name: string;
  readonly node: Node;
  readonly state: NodeState | undefined;
  readonly turn: Turn | undefined;
  readonly target: NodeTarget;
  readonly updateState: UpdateState;
  /** The GpuReadinessPolicy whose checks the node must pass after a drain. */
  readonly gpuPolicy: string | undefined;
}

export function memberOf(
  node: Node,
  state: NodeState | undefined,
  target: NodeTarget,
  gpuPolicyExists: (name: string) => boolean,
): RolloutMember {
  const { name, labels } = node.metadata;
  const turn = state?.spec.turn;
  // Fall back to the turn's policy, because a change that breaks the driver can remove the labels that select the node.
  const earlier = turn?.gpuPolicy !== undefined && gpuPolicyExists(turn.gpuPolicy) ? turn.gpuPolicy : undefined;
  const gpuPolicy = labels?.[POLICY_LABEL] ?? earlier;
  return { name, node, state, turn, target, updateState: updateStateOf(state, target), gpuPolicy };
}

function updateStateOf(state: NodeState | undefined, target: NodeTarget): UpdateState {
  const { desiredRevision, appliedRevision, plan, blocked, execution } = state?.status ?? {};
  if (target.conflicts[0]) return { is: "blocked", why: describeConflict(target.conflicts[0]) };
  if (execution?.result === "Running") return { is: "unreported" };
  if (blocked !== undefined) return { is: "blocked", why: blocked };
  if (desiredRevision !== target.revision) return { is: "unreported" };
  if (!plan) return { is: appliedRevision === target.revision ? "updated" : "unreported" };
  const current = plan.revision === target.revision && plan.rules === target.rules;
  return current ? { is: "pending", plan } : { is: "unreported" };
}

/** Only nodes with something to apply or undo count in the rollout, so that a powered-off spare blocks nothing. */
export function takesPart(member: RolloutMember): boolean {
  const { target, turn, state } = member;
  const applied = state?.status?.appliedRevision ?? EMPTY_REVISION;
  return !isSkipped(member) && (target.configs.length > 0 || turn !== undefined || applied !== EMPTY_REVISION);
}

export function isSkipped({ state }: RolloutMember): boolean {
  return state?.metadata.annotations?.[SKIP_ANNOTATION] === "true";
}

export function isReady({ node }: RolloutMember): boolean {
  return isNodeReady(node);
}

export function hasFailedChecks({ node }: RolloutMember): boolean {
  return node.metadata.labels?.[READINESS_LABEL] === "failed";
}

export function isUnavailable(member: RolloutMember): boolean {
  return member.turn !== undefined || member.node.spec?.unschedulable === true || !isReady(member);
}

/** A node halts the rollout from a failure until a later attempt on that node succeeds. */
export function haltsRollout({ turn }: { readonly turn?: Turn | undefined }): boolean {
  return turn?.phase === "Failed" || turn?.retries !== undefined;
}
