import { isDeepStrictEqual } from "node:util";
import { GpuReadinessPolicy } from "../../api/gpu-readiness-policy.ts";
import { NodeConfig } from "../../api/node-config.ts";
import { NodeDisruptionPolicy, POLICY_NAME } from "../../api/node-disruption-policy.ts";
import { NodeState, RETRY_ANNOTATION, TURN_LABEL, type Turn } from "../../api/node-state.ts";
import { ignoring } from "../../kube/api-error.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { ControllerContext } from "../../kube/controller-context.ts";
import { controlledBy, controllerOf } from "../../kube/owners.ts";
import { NODES, type Node } from "../../kube/resources.ts";
import type { Store } from "../../kube/store.ts";
import { intentDigestOf, RolloutIntent } from "./intent.ts";
import { haltsRollout, memberOf, type RolloutMember, takesPart } from "./member.ts";

interface RolloutStores {
  readonly nodes: Store<Node>;
  readonly states: Store<NodeState>;
  readonly configs: Store<NodeConfig>;
  readonly policies: Store<NodeDisruptionPolicy>;
  readonly gpuPolicies: Store<GpuReadinessPolicy>;
}

export interface NodePatch {
  readonly unschedulable?: true | null;
  readonly annotations: Readonly<Record<string, string | null>>;
}

/** The objects that the rollout watches, and its writes. A write that is based on an outdated copy fails. */
export class RolloutFleet {
  intent: RolloutIntent;

  static async watch(context: ControllerContext): Promise<RolloutFleet> {
    const [nodes, states, configs, policies, gpuPolicies] = await Promise.all([
      context.nodes(),
      context.watch(NodeState),
      context.watch(NodeConfig),
      context.watch(NodeDisruptionPolicy),
      context.watch(GpuReadinessPolicy),
    ]);
    return new RolloutFleet(context.client, { nodes, states, configs, policies, gpuPolicies });
  }

  private constructor(
    private readonly client: KubeClient,
    readonly stores: RolloutStores,
  ) {
    this.intent = new RolloutIntent(stores.configs.list(), this.policy);
  }

  get policy(): NodeDisruptionPolicy | undefined {
    return this.stores.policies.get(POLICY_NAME);
  }

  /** Keeps `intent` fresh, and calls the listener when it has changed. */
  followIntent(listener: () => void): void {
    const refresh = (): void => {
      const configs = this.stores.configs.list();
      if (intentDigestOf(configs, this.policy) === this.intent.digest) return;
      this.intent = new RolloutIntent(configs, this.policy);
      listener();
    };
    this.stores.configs.onChange(refresh);
    this.stores.policies.onChange(refresh);
  }

  /** Asks the API server whether the intent is current, since a watch can lag. If not, the watch will requeue us. */
  async isCurrent(intent: RolloutIntent): Promise<boolean> {
    const [configs, policy] = await Promise.all([
      this.client.list(NodeConfig),
      this.client.get(NodeDisruptionPolicy, { name: POLICY_NAME }),
    ]);
    return intentDigestOf(configs, policy) === intent.digest;
  }

  /** Reads the turns again, to find any whose write succeeded although its response was lost. */
  async refreshTurns(): Promise<void> {
    for (const state of await this.client.list(NodeState, { labelSelector: TURN_LABEL }))
      this.stores.states.remember(state);
  }

  member(name: string): RolloutMember | undefined {
    const node = this.stores.nodes.get(name);
    if (!node) return undefined;
    const state = this.stores.states.get(name);
    // Ignore the NodeState of an earlier node with this name, which is about to be garbage collected.
    const isStale = state && (controllerOf(state)?.uid ?? node.metadata.uid) !== node.metadata.uid;
    const target = this.intent.targetOf(node.metadata.labels);
    return memberOf(node, isStale ? undefined : state, target, (policy) => !!this.stores.gpuPolicies.get(policy));
  }

  /** The nodes that take part in the rollout. */
  members(): RolloutMember[] {
    return this.stores.nodes
      .list()
      .flatMap(({ metadata }) => this.member(metadata.name) ?? [])
      .filter(takesPart);
  }

  /** Whether a failure halts the rollout. This runs at each step of each turn, so it examines only the failed nodes. */
  isHalted(): boolean {
    const failed = this.stores.states.list().filter(({ spec }) => haltsRollout(spec));
    return failed.flatMap(({ metadata }) => this.member(metadata.name) ?? []).some(takesPart);
  }

  /** Writes the node's configs, pool and turn to its NodeState, unless they are already there. */
  async saveState({ name, node, state, target }: RolloutMember, turn: Turn | undefined): Promise<void> {
    // While the policy's status is outdated, keep the stored pool. Guessing would cost each node two writes.
    const pool = target.rules === undefined ? state?.spec.pool : target.pool;
    const spec = JSON.parse(JSON.stringify({ configs: target.configs, pool, turn })) as NodeState["spec"];
    const { [TURN_LABEL]: _, ...otherLabels } = state?.metadata.labels ?? {};
    const { [RETRY_ANNOTATION]: retry, ...otherAnnotations } = state?.metadata.annotations ?? {};
    const keepsRetry = turn?.phase === "Failed" && isDeepStrictEqual(turn, state?.spec.turn);
    if (isDeepStrictEqual(spec, state?.spec) && (retry === undefined || keepsRetry)) return;
    const metadata = {
      labels: { ...otherLabels, ...(turn && { [TURN_LABEL]: turn.phase }) },
      annotations: (keepsRetry && state?.metadata.annotations) || otherAnnotations,
      ownerReferences: [controlledBy(node)],
    };
    const saved = state
      ? await this.client.replace(NodeState, { ...state, metadata: { ...state.metadata, ...metadata }, spec })
      : await this.client.create(NodeState, { metadata: { name, ...metadata }, spec }).catch(ignoring("AlreadyExists"));
    if (saved) this.stores.states.remember(saved);
  }

  async patchNode({ metadata }: Node, { unschedulable, annotations }: NodePatch): Promise<Node> {
    const patch = { metadata: { resourceVersion: metadata.resourceVersion, annotations }, spec: { unschedulable } };
    return this.stores.nodes.remember(await this.client.patch(NODES, metadata, patch));
  }
}
