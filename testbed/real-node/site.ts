import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { GPU_RESOURCE } from "../../src/api/names.ts";
import { pause } from "../../src/kube/backoff.ts";
import { NODES, type Node, type Pod } from "../../src/kube/resources.ts";
import { type KubeObject, listAt, textAt } from "../../src/objects/object.ts";
import { PLACEHOLDER_IMAGE } from "../../src/project/runtime-settings.ts";
import { type Cluster, startCluster } from "../cluster/cluster.ts";
import { until } from "../cluster/until.ts";
import { ACCELERATOR, Guest } from "./guest.ts";
import { makeDisk } from "./guest-disk.ts";
import { pushImages } from "./images.ts";
import { PLACES, type Place, REGISTRY_PORT } from "./network.ts";
import type { Parts } from "./parts.ts";
import { progress } from "./progress.ts";
import { renderedObjects } from "./rendered.ts";

export const GPUS_PER_NODE = 2;

/** A control plane, a registry, DNS and two real nodes, with this repository's rendered tree applied. */
export interface Site extends Cluster {
  readonly guests: readonly [Guest, Guest];
  guestOf(pod: Pod): Guest;
}

export async function startSite(parts: Parts, logs: string): Promise<Site> {
  const rendered = renderedObjects(".");
  const cluster = await startCluster({
    objects: rendered.filter(({ kind }) => kind === "CustomResourceDefinition"),
    controllerManagerFlags: ["--node-monitor-grace-period=50s"],
  });
  const { plane } = cluster;
  progress(`control plane up; kubeconfig ${cluster.kubeconfig}`);
  plane.workspace.start(parts.crane, ["registry", "serve", `--address=127.0.0.1:${REGISTRY_PORT}`]);
  startDns(cluster, parts);

  const boot = async (place: Place): Promise<Guest> =>
    new Guest(plane.workspace, place, await makeDisk(place, plane, parts), join(logs, `${place.name}.console`));
  const guests = await Promise.all([boot(PLACES[0]), boot(PLACES[1])]);
  progress(`${guests.length} guests booting under ${ACCELERATOR.toUpperCase()}`);
  await pushImages(parts, plane.workspace.folder, sampleImages(rendered));
  progress("images pushed");

  void advertiseGpus(cluster);
  for (const { name, qemu } of guests) {
    await until(async () => hasCondition(await cluster.client.get(NODES, { name }), "Ready"), {
      what: `${name} to join`,
      seconds: 600,
      context: qemu.log,
    });
  }
  await cluster.apply(rendered);
  progress("nodes ready, rendered/ applied");
  return { ...cluster, guests, guestOf: ({ spec }) => guests[spec?.nodeName === guests[0].name ? 0 : 1] };
}

export function hasCondition(
  object: { status?: { conditions?: { type: string; status: string }[] } } | undefined,
  type: string,
): boolean {
  return (
    object?.status?.conditions?.some((condition) => condition.type === type && condition.status === "True") ?? false
  );
}

function startDns({ plane, kubeconfig }: Cluster, { coredns }: Parts): void {
  const corefile = [
    ".:53 {",
    "bind 127.0.0.1",
    "kubernetes cluster.local in-addr.arpa {",
    `kubeconfig ${kubeconfig}`,
    "}",
    "cache 30",
    "}",
  ];
  writeFileSync(join(plane.workspace.folder, "Corefile"), corefile.join("\n"));
  plane.workspace.start(coredns, []);
}

function sampleImages(objects: readonly KubeObject[]): string[] {
  const containers = objects.flatMap((object) => listAt(object, "spec", "template", "spec", "containers"));
  return containers.map((container) => textAt(container, "image") ?? "").filter((image) => image !== PLACEHOLDER_IMAGE);
}

/** Keeps writing the GPU count to each Node, as a device plug-in would. A restarted kubelet resets the count to 0. */
async function advertiseGpus({ client, signal }: Cluster): Promise<void> {
  const count = { [GPU_RESOURCE]: `${GPUS_PER_NODE}` };
  const advertise = async (node: Node): Promise<void> => {
    if (node.status?.capacity?.[GPU_RESOURCE] === count[GPU_RESOURCE]) return;
    await client.patch(NODES, node.metadata, { status: { capacity: count } }, { subresource: "status" });
  };
  while (!signal.aborted) {
    await client
      .list(NODES)
      .then((nodes) => Promise.all(nodes.map(advertise)))
      .catch(() => {});
    await pause(3000, signal);
  }
}
