import { GPU_RESOURCE } from "../../../api/names.ts";
import { abbreviate } from "../../../project/text.ts";
import type { Node } from "../../kube/resources.ts";
import { badSetup, notRun, type Outcome } from "./outcome.ts";
import type { Attempt } from "./workload/attempt.ts";

export type Capacity =
  | { readonly gpusPerNode: number; readonly gpuModels: string[] }
  /** `mayPass` marks what a node shows for a while after it boots. */
  | { readonly obstacle: Outcome; readonly mayPass: boolean };

/** Comes before any pod: a node with 7 of 8 GPUs would leave a worker Pending, and nothing would name it. */
export function capacityOf({ check, nodes: names }: Attempt, nodeNamed: (name: string) => Node | undefined): Capacity {
  const gone = names.filter((name) => !nodeNamed(name));
  if (gone.length > 0) return final(notRun("NodeGone", `There is no node ${abbreviate(gone)}.`, gone));
  const nodes = names.flatMap((name) => nodeNamed(name) ?? []);

  const down = nodes.filter((node) => !isReady(node)).map(nameOf);
  if (down.length > 0) return passing(notRun("NodeNotReady", `Not ready: ${abbreviate(down)}.`, down));

  const bare = nodes.filter((node) => allocatable(node) === 0).map(nameOf);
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

  const expected = (node: Node): number =>
    Math.max(Number(node.status?.capacity?.[GPU_RESOURCE] ?? 0), check.gpusPerNode ?? countOfTwins(node, nodes));
  const short = nodes.filter((node) => allocatable(node) < expected(node));
  if (short.length > 0) {
    const counts = short.map((node) => `${nameOf(node)} has ${allocatable(node)} of ${expected(node)} GPUs`);
    const faultyNodes = short.map(nameOf);
    return final({ verdict: "Faulty", reason: "MissingGpus", message: `${abbreviate(counts)}.`, faultyNodes });
  }

  const sizes = new Map(nodes.map((node) => [allocatable(node), nameOf(node)]));
  if (sizes.size > 1) {
    const examples = [...sizes].map(([gpus, name]) => `${name} has ${gpus}`).join(", ");
    return final(badSetup("UnevenNodes", `The nodes of a run must have as many GPUs each: ${examples}.`));
  }
  const models = new Set(nodes.map((node) => label(node, "product")));
  return {
    gpusPerNode: Math.min(...sizes.keys()),
    gpuModels: models.has(undefined) ? [] : [...models].flatMap((model) => model ?? []),
  };
}

/** Capacity follows what the driver saw at boot. Makers size machines by halves, so 7 beside a twin's 8 is a loss. */
function countOfTwins(node: Node, nodes: readonly Node[]): number {
  const twins = nodes.filter((other) => ["product", "machine"].every((key) => label(other, key) === label(node, key)));
  return Math.max(...twins.map(allocatable).filter((count) => count < 2 * allocatable(node)));
}

function isDivided(node: Node): boolean {
  return Number(label(node, "replicas") ?? 1) > 1 || /-MIG-|-SHARED$/.test(label(node, "product") ?? "");
}

function isReady({ status }: Node): boolean {
  return status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false;
}

function allocatable({ status }: Node): number {
  return Number(status?.allocatable?.[GPU_RESOURCE] ?? 0);
}

/** GPU Feature Discovery sets these. */
function label({ metadata }: Node, key: string): string | undefined {
  return metadata.labels?.[`${GPU_RESOURCE}.${key}`];
}

function nameOf({ metadata }: Node): string {
  return metadata.name;
}

function final(obstacle: Outcome): Capacity {
  return { obstacle, mayPass: false };
}

function passing(obstacle: Outcome): Capacity {
  return { obstacle, mayPass: true };
}
