import { CONTROLLER } from "../../api/names.ts";
import type { KubeClient } from "../../kube/client.ts";
import { controllerOf } from "../../kube/owners.ts";
import { CORDON_TAINT, livePodsOn, PODS, type Pod } from "../../kube/resources.ts";

const MIRROR_ANNOTATION = "kubernetes.io/config.mirror";

/** Lists pods on demand, because a watch on every pod of a large cluster would take most of the controller's memory. */
export function runningPodsOn(client: KubeClient, node: string): Promise<Pod[]> {
  return client.list(PODS, { fieldSelector: livePodsOn(node) });
}

export function podName({ metadata }: Pod): string {
  return `${metadata.namespace}/${metadata.name}`;
}

/** Whether a drain that began at `since` must see the pod gone. */
export function mustLeave(pod: Pod, since: string, runtimeNamespace: string): boolean {
  const { metadata, spec } = pod;
  if (metadata.annotations?.[MIRROR_ANNOTATION] !== undefined || controllerOf(pod)?.kind === "DaemonSet") return false;
  // With no other node to go to, an evicted controller could never lift its own cordon.
  if (metadata.namespace === runtimeNamespace && spec?.serviceAccountName === CONTROLLER) return false;
  // Ignore a new pod that tolerates the cordon: its replacement would come back here after every eviction.
  return !(toleratesCordon(pod) && metadata.creationTimestamp > since);
}

function toleratesCordon({ spec }: Pod): boolean {
  return (spec?.tolerations ?? []).some(
    ({ key, effect }) => (!key || key === CORDON_TAINT) && (!effect || effect === "NoSchedule"),
  );
}
