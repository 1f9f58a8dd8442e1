import { CERTIFICATION_LABEL, Certification, type CertificationMember } from "../../api/certification.ts";
import { GpuReadinessPolicy } from "../../api/gpu-readiness-policy.ts";
import type { NodeRecord } from "../../api/node-readiness.ts";
import { remember } from "../../base/parallel.ts";
import type { ControllerContext } from "../../kube/controller-context.ts";
import type { Node } from "../../kube/resources.ts";
import { selects } from "../../kube/selector.ts";
import type { Store } from "../../kube/store.ts";
import { isConcluded } from "../rules/finished.ts";
import { readRecord } from "../rules/node-record.ts";
import { policySelecting } from "../rules/selection.ts";
import { RUNS, type TrimmedRun, trimRun } from "./certifications/run.ts";

/** A node's entry in one Certification. */
export interface Membership {
  readonly certification: Certification;
  readonly member: CertificationMember;
}

/** The objects that the readiness loops watch, and the queries on them that several loops share. */
export class ReadinessFleet {
  private readonly records = new WeakMap<Node, NodeRecord | undefined>();
  /** A cache of the policy that selects each node. It is cleared when any policy changes. */
  private selectedBy = new WeakMap<Node, string | undefined>();
  /** The Certifications by node name. The index is rebuilt after any Certification changes. */
  private index: { memberships: Map<string, Membership[]>; users: Map<string, Certification> } | undefined;

  static async watch(context: ControllerContext): Promise<ReadinessFleet> {
    const stores = await Promise.all([
      context.nodes(),
      context.watch(GpuReadinessPolicy),
      context.watch(Certification),
      context.watch(RUNS, { labelSelector: CERTIFICATION_LABEL, trim: trimRun }),
    ]);
    return new ReadinessFleet(...stores);
  }

  private constructor(
    readonly nodes: Store<Node>,
    readonly policies: Store<GpuReadinessPolicy>,
    readonly certifications: Store<Certification>,
    readonly runs: Store<TrimmedRun>,
  ) {
    policies.onChange(() => {
      this.selectedBy = new WeakMap();
    });
    certifications.onChange(() => {
      this.index = undefined;
    });
  }

  readonly recordOf = (name: string): NodeRecord | undefined => {
    const node = this.nodes.get(name);
    if (node && !this.records.has(node)) this.records.set(node, readRecord(node));
    return node && this.records.get(node);
  };

  /** Returns the named policy, unless it is being deleted. */
  policy(name: string | undefined): GpuReadinessPolicy | undefined {
    const policy = name === undefined ? undefined : this.policies.get(name);
    return policy?.metadata.deletionTimestamp ? undefined : policy;
  }

  /** A node that no policy selects keeps its last policy until the node loop removes its record. */
  policyOf(node: Node): GpuReadinessPolicy | undefined {
    if (!this.selectedBy.has(node)) this.selectedBy.set(node, policySelecting(this.policies.list(), node));
    return this.policy(this.selectedBy.get(node) ?? this.recordOf(node.metadata.name)?.policy);
  }

  nodesOf({ metadata }: GpuReadinessPolicy): Node[] {
    return this.nodes.list().filter((node) => this.policyOf(node)?.metadata.name === metadata.name);
  }

  /** The nodes that a Certification asks for, whether or not they exist. */
  targetsOf({ spec }: Certification): string[] {
    if (spec.nodes) return spec.nodes;
    const policy = this.policy(spec.policy);
    const nodes = spec.checks ? this.nodes.list() : policy ? this.nodesOf(policy) : [];
    return nodes
      .filter(({ metadata }) => selects(spec.nodeSelector ?? {}, metadata.labels))
      .map(({ metadata }) => metadata.name);
  }

  /** Returns the node's entries in the Certifications that took it during its current epoch. */
  membershipsOf(name: string): Membership[] {
    const epoch = this.recordOf(name)?.epoch;
    return epoch === undefined
      ? []
      : (this.indexed().memberships.get(name) ?? []).filter(({ member }) => member.epoch === epoch);
  }

  /** Returns a result that is not in the node's record yet. */
  resultFor(name: string): Membership | undefined {
    return this.membershipsOf(name).find(({ member }) => member.result !== undefined && member.result !== "Skipped");
  }

  /**
   * Returns the node's entry in a Certification that skipped it recently. A node can look idle and still have no room
   * for a check, so a skipped node is not retried at once.
   */
  recentSkip(name: string, milliseconds: number): CertificationMember | undefined {
    return this.membershipsOf(name).find(
      ({ certification: { status }, member }) =>
        member.result === "Skipped" &&
        member.reason !== "ChecksChanged" &&
        Date.now() - Date.parse(status?.finishedAt ?? "") < milliseconds,
    )?.member;
  }

  /** Whether a Certification that has started is waiting for the node's result, or has it in a run. */
  isInUse(name: string, otherThan?: Certification): boolean {
    const user = this.indexed().users.get(name);
    return user !== undefined && user.metadata.uid !== otherThan?.metadata.uid;
  }

  private indexed(): NonNullable<ReadinessFleet["index"]> {
    if (this.index) return this.index;
    const memberships = new Map<string, Membership[]>();
    const users = new Map<string, Certification>();
    for (const certification of this.certifications.list()) {
      const { nodes = [], doubtedHelpers = [], round } = certification.status ?? {};
      for (const member of [...nodes, ...doubtedHelpers])
        remember(memberships, member.name, () => []).push({ certification, member });
      if (isConcluded(certification)) continue;
      for (const { name, result } of nodes) if (result === undefined) users.set(name, certification);
      for (const name of round?.runs.flat() ?? []) users.set(name, certification);
    }
    this.index = { memberships, users };
    return this.index;
  }
}
