import { Certification, type Link } from "../../api/certification.ts";
import { CheckRun, type FailureLog } from "../../api/check-run.ts";
import { GpuReadinessPolicy, PROVEN_CONDITION, type ReadinessPolicyStatus } from "../../api/gpu-readiness-policy.ts";
import type { NodeRecord, Readiness } from "../../api/node-readiness.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Node } from "../../kube/resources.ts";
import { isConcluded } from "../rules/finished.ts";
import { unresolvedLinks } from "../rules/links.ts";
import { isTainted, readRecord } from "../rules/node-record.ts";
import { policySelecting } from "../rules/selection.ts";
import { chooseNodes, listInstalled, type NodeChoice } from "./cluster.ts";

type Recorded = "policy" | "reason" | "message" | "since" | "certification" | "check" | "run" | "waiting" | "overdue";

export interface NodeStatus extends Partial<Pick<NodeRecord, Recorded>> {
  readonly name: string;
  readonly state: Readiness | "unmanaged";
  readonly tainted: boolean;
  /** The failure log is fetched only for nodes that were asked for by name. */
  readonly failureLog?: FailureLog | undefined;
}

export interface PolicySummary extends Omit<ReadinessPolicyStatus, "conditions"> {
  readonly name: string;
  readonly mode: string;
  readonly warnings: string[];
}

export interface FleetStatus {
  readonly policies: PolicySummary[];
  readonly nodes: NodeStatus[];
  readonly links: Link[];
  /** The Certifications that have not finished. */
  readonly certifications: { readonly name: string; readonly phase: string; readonly message: string }[];
}

export async function readFleet(client: KubeClient, choice: NodeChoice): Promise<FleetStatus> {
  const [policies, certifications, nodes] = await Promise.all([
    listInstalled(client, GpuReadinessPolicy),
    listInstalled(client, Certification),
    chooseNodes(client, choice),
  ]);
  const byName = choice.names.length > 0;
  const records = new Map(nodes.map((node) => [node.metadata.name, readRecord(node)]));
  const withLog = async (node: NodeStatus): Promise<NodeStatus> => {
    const run = node.run === undefined ? undefined : await client.get(CheckRun, { name: node.run });
    return { ...node, failureLog: run?.status?.failureLog };
  };
  const statuses = nodes.map((node) => statusOf(node, records.get(node.metadata.name), policies));
  return {
    policies: policies.map(summarise),
    nodes: byName
      ? await Promise.all(statuses.map(withLog))
      : statuses.filter(({ state, tainted }) => state !== "unmanaged" || tainted),
    links: certifications.flatMap((certification) => unresolvedLinks(certification, (name) => records.get(name))),
    certifications: certifications
      .filter((certification) => !isConcluded(certification))
      .map(({ metadata: { name }, status }) => ({
        name,
        phase: status?.phase ?? "Pending",
        message: status?.message ?? "",
      })),
  };
}

function statusOf(node: Node, record: NodeRecord | undefined, policies: readonly GpuReadinessPolicy[]): NodeStatus {
  const known = { name: node.metadata.name, tainted: isTainted(node) };
  if (record) {
    const { policy, state, reason, message, since, certification, check, run, waiting, overdue } = record;
    return { ...known, policy, state, reason, message, since, certification, check, run, waiting, overdue };
  }
  const policy = policySelecting(policies, node);
  return policy === undefined
    ? { ...known, state: "unmanaged", reason: "NoPolicy", message: "No policy selects it." }
    : { ...known, policy, state: "pending", reason: "NotSeen", message: "The controller has not seen it yet." };
}

function summarise({ metadata, spec, status }: GpuReadinessPolicy): PolicySummary {
  const { conditions = [], ...counts } = status ?? {};
  const warnings = conditions
    .filter(({ type, status }) => type !== PROVEN_CONDITION && status === "True")
    .map(({ message }) => message);
  if (conditions[0]?.observedGeneration !== metadata.generation)
    warnings.push("The controller has not seen it as it is now. Is the controller running?");
  return { name: metadata.name, mode: spec.mode, ...counts, warnings };
}
