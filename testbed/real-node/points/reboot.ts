import assert from "node:assert/strict";
import { Certification } from "../../../src/api/certification.ts";
import { GpuReadinessPolicy } from "../../../src/api/gpu-readiness-policy.ts";
import { CONTROLLER, UNPROVEN_TAINT } from "../../../src/api/names.ts";
import { READINESS_LABEL } from "../../../src/api/node-readiness.ts";
import { NODES, type Node } from "../../../src/kube/resources.ts";
import { objectOf } from "../../cluster/apply.ts";
import { until } from "../../cluster/until.ts";
import { history, stages } from "../history.ts";
import type { Site } from "../site.ts";
import { ALL_REDUCE } from "./checks.ts";
import { bootIdOf, change } from "./node-changes.ts";
import type { Point } from "./point.ts";
import { leaderOf } from "./runtime-starts.ts";

const POLICY = "real-nodes";
const SYSCTL = { path: "/etc/sysctl.d/90-swappiness.conf", content: "vm.swappiness = 7\n" };
const ARGUMENT = "kubegraft.test=1";

export const reboot: Point = {
  name: "reboot",
  claim: "an uncovered change drains, really reboots, certifies and uncordons",
  async prove(site) {
    await certifyAll(site);
    // This is the hardest case, because the controller that grants the turn goes down with the node.
    const guest = site.guestOf(await leaderOf(site));
    const nodes = await history(site, NODES, { fieldSelector: `metadata.name=${guest.name}` });
    const oldBoot = await bootIdOf(guest);

    const { actions, phases } = await change(site, guest, "swappiness", { files: [SYSCTL] });
    assert.deepEqual({ actions, phases }, { actions: ["Reboot"], phases: ["Draining", "Applying", "Certifying"] });
    const newBoot = await bootIdOf(guest);
    assert.notEqual(newBoot, oldBoot);
    assert.equal(await guest.run("cat", "/proc/sys/vm/swappiness"), "7");

    const evicted = site.audit.writes(CONTROLLER).filter(({ resource }) => resource === "pods/eviction");
    assert(evicted.length > 0, "no pod was evicted");
    const proof = (await site.client.list(Certification)).find(({ status }) =>
      status?.nodes?.some(({ bootID, result }) => bootID === newBoot && result === "Passed"),
    );
    assert(proof, "no Certification passed the new boot");
    await until(() => !nodes.at(-1)?.spec?.unschedulable, { what: "the cordon to be lifted" });
    const timeline = stages(nodes, (node) => describeNode(node, newBoot));
    assert.equal(timeline.at(-1), "new boot, passed");
    assert(
      timeline.slice(1, -1).every((stage) => stage.includes("cordoned")),
      `the node was open too early: ${timeline.join("; ")}`,
    );
    assert.deepEqual(site.audit.forbidden(), []);

    await site.client.delete(GpuReadinessPolicy, { name: POLICY });
    return [
      `${guest.name}, which ran the leader: ${timeline.join(" > ")}`,
      `evicted: ${[...new Set(evicted.map(({ name }) => name))].join(", ")}`,
      `the kernel took the new sysctl at boot, and the Certification ${proof.metadata.name} passed that boot over MPI`,
    ];
  },
};

export const kernelArgument: Point = {
  name: "kernel-argument",
  claim: "a kernel argument comes and goes through GRUB",
  async prove(site) {
    const [, guest] = site.guests;
    const commandLine = (): Promise<string> => guest.run("cat", "/proc/cmdline");
    await change(site, guest, "kernel", { kernelArguments: [ARGUMENT] });
    const added = await commandLine();
    assert(added.split(" ").includes(ARGUMENT), added);
    await change(site, guest, "kernel", {});
    const removed = await commandLine();
    assert.equal(removed, added.replace(` ${ARGUMENT}`, ""));
    return [`added:   ${added}`, `removed: ${removed}`];
  },
};

async function certifyAll(site: Site): Promise<void> {
  const spec = { nodeSelector: {}, checks: [ALL_REDUCE], gatherFor: "2s", idlePollInterval: "5s" };
  await site.apply([objectOf(GpuReadinessPolicy, POLICY, spec)]);
  await until(
    async () => (await site.client.get(GpuReadinessPolicy, { name: POLICY }))?.status?.passed === site.guests.length,
    { what: "both nodes to pass their first certification", seconds: 900 },
  );
}

function describeNode({ metadata, spec, status }: Node, newBoot: string): string {
  const facts = [
    status?.nodeInfo?.bootID === newBoot ? "new boot" : "old boot",
    spec?.unschedulable && "cordoned",
    spec?.taints?.some(({ key }) => key === UNPROVEN_TAINT.key) && "tainted",
    metadata.labels?.[READINESS_LABEL],
  ];
  return facts.filter(Boolean).join(", ");
}
