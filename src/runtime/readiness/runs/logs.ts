import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { MAX_LOG_BYTES } from "../../../api/logs/lines.ts";
import type { KubeClient, RequestOptions } from "../../kube/client.ts";
import { PODS, type Pod, pathOf } from "../../kube/resources.ts";
import { TAIL_BYTES, TAIL_LINES } from "./failure-log.ts";
import { tellingContainer } from "./pods.ts";

/** One byte more than is judged, so that a longer log is refused and not taken for whole. */
export function wholeLog(client: KubeClient, pod: Pod): Promise<string> {
  return open(client, pod, { limitBytes: MAX_LOG_BYTES + 1 }).then(text);
}

/** By the kubelet's own clock. */
export function recentLog(client: KubeClient, pod: Pod, milliseconds: number, limitBytes: number): Promise<string> {
  return open(client, pod, { sinceSeconds: Math.ceil(milliseconds / 1000), limitBytes }).then(text);
}

/** `limitBytes` would keep the start of these lines, so their end is kept here. */
export async function endOfLog(client: KubeClient, pod: Pod): Promise<string> {
  const response = await open(client, pod, { tailLines: TAIL_LINES });
  let end = "";
  for await (const chunk of response.setEncoding("utf8")) end = (end + chunk).slice(-TAIL_BYTES - 1);
  return end;
}

function open(client: KubeClient, pod: Pod, query: RequestOptions["query"]): Promise<IncomingMessage> {
  const container = tellingContainer(pod)?.name;
  return client.stream("GET", pathOf(PODS, pod.metadata, "log"), { query: { container, ...query } });
}
