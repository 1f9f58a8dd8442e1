import { GPU_RESOURCE } from "../../api/names.ts";
import { groupBy, lowest } from "../../base/lists.ts";
import { abbreviate } from "../../base/text.ts";
import { isNodeReady, type Node } from "../../kube/resources.ts";
import type { Store } from "../../kube/store.ts";
import { allocatableGpus, gpuLabel, installedGpus } from "../rules/hardware.ts";
import { type AttemptOutcome, badSetup, notRun } from "./outcome.ts";
import type { RunAttempt } from "./workload/attempt.ts";

/** Nodes with equal values for these labels are twins: they are assumed to be the same model of machine. */
const BUILD_LABELS = [`${GPU_RESOURCE}.product`, `${GPU_RESOURCE}.machine`, "node.kubernetes.io/instance-type"];

export type Nodes = Pick<Store<Node>, "get" | "list">;

export type Capacity =
  | { readonly gpusPerNode: number; readonly gpuModels: string[] }
  /** `mayPass` is true for an obstacle that is worth waiting out, such as one that is normal just after a boot. */
  | { readonly obstacle: AttemptOutcome; readonly mayPass: boolean };

/** Checks the nodes before any pod is created. A node with 7 of 8 GPUs would otherwise just leave a worker Pending. */
export function capacityOf({ check, nodes: names, run }: RunAttempt, cluster: Nodes): Capacity {
  const gone = names.filter((name) => !cluster.get(name));
  if (gone.length > 0) return final(notRun("NodeGone", `There is no node ${abbreviate(gone)}.`, gone));
  const nodes = names.flatMap((name) => cluster.get(name) ?? []);

  const down = nodes.filter((node) => !isNodeReady(node)).map(nameOf);
  if (down.length > 0) return passing(notRun("NodeNotReady", `Not ready: ${abbreviate(down)}.`, down));

  const bare = nodes.filter((node) => allocatableGpus(node) === 0).map(nameOf);
  if (bare.length > 0) {
    const message = `No ${GPU_RESOURCE} is allocatable on ${abbreviate(bare)}. Look at the driver and the device plugin.`;
    return passing(badSetup("NoGpus", message));
  }
  for (const resource of Object.keys(check.resources ?? {})) {
    const without = nodes.filter(({ status }) => (status?.allocatable?.[resource] ?? "0") === "0").map(nameOf);
    if (without.length === 0 || Number(check.resources?.[resource]) === 0) continue;
    return passing(
      badSetup("MissingResource", `The check asks for ${resource}. There is none on ${abbreviate(without)}.`),
    );
  }
  const divided = nodes.filter(isDivided).map(nameOf);
  if (divided.length > 0) {
    return final(
      badSetup("SharedGpus", `Checks need whole GPUs, and ${abbreviate(divided)} offers shares or MIG slices.`),
    );
  }

  const known = run.status?.gpusPerNode ?? check.gpusPerNode;
  // Without a product label, nothing shows that a node outside the run is a twin.
  const usual = (node: Node): number => countOfTwins(node, gpuLabel(node, "product") ? cluster.list() : nodes);
  const short = nodes
    .map((node) => ({ node, expected: Math.max(installedGpus(node), known ?? usual(node)) }))
    .filter(({ node, expected }) => allocatableGpus(node) < expected);
  if (short.length > 0) {
    const counts = short.map(
      ({ node, expected }) => `${nameOf(node)} has ${allocatableGpus(node)} of ${expected} GPUs`,
    );
    const isInferred = known === undefined && short.some(({ node, expected }) => installedGpus(node) < expected);
    const hint = isInferred ? " That is by the machines like it. If it was built with fewer, set gpusPerNode." : "";
    const faultyNodes = short.map(({ node }) => nameOf(node));
    return final({ verdict: "Faulty", reason: "MissingGpus", message: `${abbreviate(counts)}.${hint}`, faultyNodes });
  }

  const sizes = new Map(nodes.map((node) => [allocatableGpus(node), nameOf(node)]));
  if (sizes.size > 1) {
    const examples = [...sizes].map(([gpus, name]) => `${name} has ${gpus}`).join(", ");
    return final(badSetup("UnevenNodes", `The nodes of a run must have as many GPUs each: ${examples}.`));
  }
  const models = new Set(nodes.map((node) => gpuLabel(node, "product")));
  return {
    gpusPerNode: Math.min(...sizes.keys()),
    gpuModels: models.has(undefined) ? [] : [...models].flatMap((model) => model ?? []),
  };
}

/**
 * Returns the GPU count that a node should have: the most common one among its twins, and the higher in a tie. Capacity
 * only shows what the driver saw at boot, so it cannot reveal a missing GPU. Vendors sell half-size machines, so one
 * with twice as many GPUs is not a twin.
 */
function countOfTwins(node: Node, others: readonly Node[]): number {
  const own = installedGpus(node);
  const counts = others
    .filter((other) => BUILD_LABELS.every((key) => other.metadata.labels?.[key] === node.metadata.labels?.[key]))
    .map(installedGpus)
    .filter((count) => count >= own && count < 2 * own);
  return lowest([...groupBy(counts, (count) => count)], ([count, twins]) => [-twins.length, -count])?.[0] ?? own;
}

function isDivided(node: Node): boolean {
  return Number(gpuLabel(node, "replicas") ?? 1) > 1 || /-MIG-|-SHARED$/.test(gpuLabel(node, "product") ?? "");
}

function nameOf({ metadata }: Node): string {
  return metadata.name;
}

function final(obstacle: AttemptOutcome): Capacity {
  return { obstacle, mayPass: false };
}

function passing(obstacle: AttemptOutcome): Capacity {
  return { obstacle, mayPass: true };
}
