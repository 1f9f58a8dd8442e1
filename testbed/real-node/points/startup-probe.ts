import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { EVENTS, PODS, type Pod } from "../../../src/kube/resources.ts";
import { type KubeObject, setValueAt } from "../../../src/objects/object.ts";
import { until } from "../../cluster/until.ts";
import { OPERATOR_START_SECONDS } from "../images.ts";
import { must } from "../programs.ts";
import { renderedObjects } from "../rendered.ts";
import { hasCondition, type Site } from "../site.ts";
import type { Point } from "./point.ts";

const PACKAGE = "widget-operator";
const UNPATCHED = "unpatched";
const LABEL = "app.kubernetes.io/name";

export const startupProbe: Point = {
  name: "startup-probe",
  claim: "a slow operator is killed without its startupProbe patch, and becomes ready with it",
  async prove(site) {
    const podsOf = (name: string): Promise<Pod[]> => site.client.list(PODS, { labelSelector: `${LABEL}=${name}` });
    const restartsOf = (pod: Pod): number => pod.status?.containerStatuses?.[0]?.restartCount ?? 0;
    const deployment = await unpatchedDeployment(site);
    await site.apply([deployment]);

    const killed = await until(
      async () => {
        const [pod] = await podsOf(UNPATCHED);
        return pod && (restartsOf(pod) > 0 || hasCondition(pod, "Ready")) && pod;
      },
      { what: "the unpatched operator to be restarted", seconds: 600 },
    );
    assert(!hasCondition(killed, "Ready"), "the unpatched operator became ready");
    const events = await site.client.list(EVENTS, {
      fieldSelector: `involvedObject.name=${killed.metadata.name},reason=Killing`,
    });
    assert.match(events[0]?.message ?? "", /failed liveness probe/);
    await site.client.delete({ ...deployment, plural: "deployments", namespaced: true }, deployment.metadata);

    const patched = await until(
      async () => {
        const pods = await podsOf(PACKAGE);
        return pods.length > 0 && pods.every((pod) => hasCondition(pod, "Ready")) && pods;
      },
      { what: "the patched operator to be ready", seconds: 600 },
    );
    assert.deepEqual(patched.filter(restartsOf), [], "the patched operator was restarted");
    return [
      `the operator listens after ${OPERATOR_START_SECONDS} s`,
      `without the patch: ${events[0]?.message}`,
      `with it: ${patched.length} replicas ready, no restart`,
    ];
  },
};

/** Renders the operator without its patch, in a copy of the repository, and renames it to run beside the original. */
async function unpatchedDeployment({ plane }: Site): Promise<KubeObject> {
  const copy = join(plane.workspace.folder, UNPATCHED);
  for (const path of ["kubegraft.yaml", "kubegraft.lock", "vendor", "patches", "examples/upstreams"]) {
    cpSync(path, join(copy, path), { recursive: true });
  }
  await must(process.execPath, ["dist/cli/main.js", "patch", "drop", PACKAGE, "startupProbe", "-C", copy]);
  const deployment = renderedObjects(copy).find(
    ({ kind, metadata }) => kind === "Deployment" && metadata.name === PACKAGE,
  );
  assert(deployment, `${PACKAGE} renders no Deployment`);
  deployment.metadata.name = UNPATCHED;
  setValueAt(deployment, ["spec", "replicas"], 1);
  setValueAt(deployment, ["spec", "selector", "matchLabels", LABEL], UNPATCHED);
  setValueAt(deployment, ["spec", "template", "metadata", "labels", LABEL], UNPATCHED);
  return deployment;
}
