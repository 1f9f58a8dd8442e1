import { limiter } from "../../base/parallel.ts";
import { abbreviate } from "../../base/text.ts";
import { ApiError } from "../../kube/api-error.ts";
import type { KubeClient } from "../../kube/client.ts";
import { PODS, type Pod, pathOf } from "../../kube/resources.ts";
import { podName } from "./pods.ts";

const EVICTIONS_AT_ONCE = 8;

/** Evicts the pods through the Eviction API, never by deleting them. Returns what the drain now waits for. */
export async function evictAll(client: KubeClient, pods: readonly Pod[]): Promise<string> {
  const gate = limiter(EVICTIONS_AT_ONCE);
  const staying = pods.filter(({ metadata }) => !metadata.deletionTimestamp);
  const refusals = (await Promise.all(staying.map((pod) => gate(() => evict(client, pod))))).flat();
  if (refusals.length > 0) return `cannot evict ${abbreviate(refusals, 3)}`;
  return `waiting for ${abbreviate(pods.map(podName), 3)} to stop`;
}

/** Evicts one pod. Returns the API server's refusal, if there is one. */
async function evict(client: KubeClient, pod: Pod): Promise<string[]> {
  const { name, namespace, uid } = pod.metadata;
  const body = {
    apiVersion: "policy/v1",
    kind: "Eviction",
    metadata: { name, namespace },
    deleteOptions: { preconditions: { uid } },
  };
  try {
    await client.request("POST", pathOf(PODS, pod.metadata, "eviction"), { body });
    return [];
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (error.reason === "NotFound" || error.reason === "Conflict") return [];
    return [`${podName(pod)} (${error.causes[0]?.message ?? error.message})`];
  }
}
