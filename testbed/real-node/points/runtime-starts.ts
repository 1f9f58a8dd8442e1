import assert from "node:assert/strict";
import { AGENT, CONTROLLER, RUNTIME_NAMESPACE } from "../../../src/api/names.ts";
import { LEASES, PODS, type Pod } from "../../../src/kube/resources.ts";
import { RUNTIME_USER } from "../../../src/project/runtime-settings.ts";
import { until } from "../../cluster/until.ts";
import { hasCondition, type Site } from "../site.ts";
import type { Point } from "./point.ts";

export const runtimeStarts: Point = {
  name: "runtime",
  claim: "the controller and the agent start under their security contexts, with in-cluster credentials",
  async prove(site) {
    const controllers = await readyPods(site, CONTROLLER, 2);
    const agents = await readyPods(site, AGENT, site.guests.length);
    for (const { metadata, status } of [...controllers, ...agents]) {
      assert.equal(status?.containerStatuses?.[0]?.restartCount, 0, `${metadata.name} was restarted`);
    }
    for (const account of [CONTROLLER, AGENT]) {
      await until(() => site.audit.requests(account).length, { what: `a request by ${account}` });
    }
    assert.deepEqual(site.audit.forbidden(), []);

    const { status, mounts } = await processOf(site, await leaderOf(site));
    for (const fact of [`Uid:\t${RUNTIME_USER}\t`, "CapEff:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"]) {
      assert(status.includes(fact), `the controller's process lacks ${fact}`);
    }
    assert.match(mounts, /^overlay \/ overlay ro,/, "the controller's root can be written");
    return [
      `${controllers.length} controllers and ${agents.length} agents ready, with no restart and no 403`,
      `the leader, as the kernel has it: user ${RUNTIME_USER}, no capabilities, seccomp, a read-only root, ${/VmRSS:\s*(.*)/.exec(status)?.[1]} resident`,
    ];
  },
};

export function leaderOf({ client }: Site): Promise<Pod> {
  return until(
    async () => {
      const lease = await client.get(LEASES, { name: CONTROLLER, namespace: RUNTIME_NAMESPACE });
      const pods = await client.list(PODS, { namespace: RUNTIME_NAMESPACE });
      return pods.find(({ metadata }) => lease?.spec?.holderIdentity?.startsWith(metadata.name));
    },
    { what: "a replica to hold the Lease" },
  );
}

function readyPods({ client }: Site, name: string, count: number): Promise<Pod[]> {
  return until(
    async () => {
      const pods = await client.list(PODS, { labelSelector: `app.kubernetes.io/name=${name}` });
      return pods.filter((pod) => hasCondition(pod, "Ready")).length === count && pods;
    },
    { what: `${count} ready pods of ${name}`, seconds: 600 },
  );
}

async function processOf(site: Site, pod: Pod): Promise<{ status: string; mounts: string }> {
  const guest = site.guestOf(pod);
  const id = pod.status?.containerStatuses?.[0]?.containerID?.replace("containerd://", "");
  const pid = await guest.run("cat", `/run/containerd/io.containerd.runtime.v2.task/k8s.io/${id}/init.pid`);
  return {
    status: await guest.run("cat", `/proc/${pid}/status`),
    mounts: await guest.run("cat", `/proc/${pid}/mounts`),
  };
}
