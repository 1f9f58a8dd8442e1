// Measures the controller's memory while it certifies 1,000 nodes beside 10,000 pods, and then its writes at rest.

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Certification } from "../../src/api/certification.ts";
import { GpuReadinessPolicy } from "../../src/api/gpu-readiness-policy.ts";
import { CONTROLLER, GPU_RESOURCE } from "../../src/api/names.ts";
import { limiter } from "../../src/base/parallel.ts";
import { isConcluded } from "../../src/gpu/rules/finished.ts";
import { PODS } from "../../src/kube/resources.ts";
import { benchmark, POLICY } from "./gpu/bed.ts";

const NODE_COUNT = 1000;
const PODS_PER_NODE = 10;
/** This many nodes have a GPU in use, so the controller keeps polling them for the whole benchmark. */
const BUSY = 100;
const MOST_MEGABYTES = 150;
/** The time at rest covers two polls of the busy nodes. */
const REST_SECONDS = 65;

const names = Array.from({ length: NODE_COUNT }, (_, index) => `gpu-${String(index).padStart(4, "0")}`);
const fifty = Array.from({ length: 50 }, (_, index) => index);
/** Feature discovery's labels and the kubelet's list of images are most of a real Node. */
const labels = Object.fromEntries(fifty.map((index) => [`feature.node.kubernetes.io/cpu-cpuid.FLAG${index}`, "true"]));
const images = fifty.map((index) => ({
  names: [`registry.example.com/team/image-${index}@sha256:${createHash("sha256").update(`${index}`).digest("hex")}`],
  sizeBytes: 1e9,
}));

/** Reads a process's memory from /proc. Linux records the peak, which sampling could miss. */
function megabytes(pid: number, field: "VmHWM" | "VmRSS"): number {
  const kibibytes = new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1];
  return Math.round((Number(kibibytes) * 1024) / 1e6);
}

await benchmark(
  "1,000 nodes beside 10,000 pods",
  async ({ cluster: { client, kubelets, audit }, gpus, start, until }) => {
    const gate = limiter(16);
    const populate = async (name: string, index: number): Promise<void> => {
      await gpus.addNode({ name, labels, group: `block-${index >> 4}` });
      await kubelets.patchStatus(name, { images });
      for (let pod = 0; pod < PODS_PER_NODE; pod++) {
        const limits = { cpu: "1", ...(pod === 0 && index % (NODE_COUNT / BUSY) === 0 && { [GPU_RESOURCE]: "1" }) };
        const containers = [{ name: "app", image: "registry.example.com/team/app", resources: { limits } }];
        const metadata = { name: `${name}-${pod}`, namespace: "default" };
        await client.create(PODS, { metadata, spec: { nodeName: name, containers } });
      }
    };
    await Promise.all(names.map((name, index) => gate(() => populate(name, index))));

    const { pid } = await start({ checks: [{ name: "health", type: "gpu-health" }] });
    const counts = async () => (await client.get(GpuReadinessPolicy, { name: POLICY }))?.status;
    await until(
      async () => (await counts())?.pending === BUSY && (await client.list(Certification)).every(isConcluded),
    );
    // The controller is still cleaning up the last Jobs and Certifications, and writing Events.
    await sleep(20_000);

    const before = audit.writes(CONTROLLER).length;
    // A kubelet reports its status every five minutes even if nothing changed. Here all kubelets report at once.
    const heartbeat = { conditions: [{ type: "Ready", lastHeartbeatTime: new Date().toISOString() }] };
    await Promise.all([sleep(REST_SECONDS * 1000), ...names.map((name) => kubelets.patchStatus(name, heartbeat))]);
    const writes = audit.writes(CONTROLLER).slice(before);
    const others = writes.filter(({ resource }) => resource !== "leases");
    for (const { verb, uri } of others.slice(0, 10)) console.error(`at rest: ${verb} ${uri}`);

    const passed = (await counts())?.passed ?? 0;
    const peak = megabytes(pid, "VmHWM");
    return [
      ["Idle nodes passed", passed, `${NODE_COUNT - BUSY}`, passed === NODE_COUNT - BUSY],
      ["Peak RSS, MB", peak, `under ${MOST_MEGABYTES}`, peak < MOST_MEGABYTES],
      ["RSS at rest, MB", megabytes(pid, "VmRSS")],
      [
        `Lease writes in ${REST_SECONDS} s at rest`,
        writes.length - others.length,
        "some",
        writes.length > others.length,
      ],
      ["Other writes", others.length, "0", others.length === 0],
    ];
  },
);
