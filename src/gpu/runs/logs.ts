import type { IncomingMessage } from "node:http";
import { limiter } from "../../base/parallel.ts";
import type { KubeClient, KubeRequestOptions } from "../../kube/client.ts";
import { PODS, type Pod, pathOf } from "../../kube/resources.ts";
import { MAX_LOG_BYTES } from "../logs/lines.ts";
import { TAIL_BYTES, TAIL_LINES } from "./failure-log.ts";
import { relevantContainer } from "./pods.ts";

const SMALL_LOG_BYTES = 1024 * 1024;

type Query = KubeRequestOptions["query"];

/** Reads the log of a pod's telling container, in bounded memory however many runs end at once. */
export class PodLogs {
  private readonly client: KubeClient;
  private readonly oneLargeLog = limiter(1);

  constructor(client: KubeClient) {
    this.client = client;
  }

  /** `use` must keep no part of the log. It gets one byte more than is judged, so a longer log is not taken for whole. */
  async scan<T>(pod: Pod, use: (log: string) => Promise<T>, query?: Query): Promise<T> {
    const start = await this.bytes(pod, { ...query, limitBytes: SMALL_LOG_BYTES });
    if (start.length < SMALL_LOG_BYTES) return use(start.toString());
    return this.oneLargeLog(async () =>
      use(String(await this.bytes(pod, { ...query, limitBytes: MAX_LOG_BYTES + 1 }))),
    );
  }

  async hasOutput(pod: Pod, query: Query): Promise<boolean> {
    return (await this.bytes(pod, { ...query, limitBytes: 1 })).length > 0;
  }

  /** `limitBytes` would keep the start of these lines, so their end is kept here. */
  async end(pod: Pod): Promise<string> {
    const response = await this.open(pod, { tailLines: TAIL_LINES });
    let end = "";
    for await (const chunk of response.setEncoding("utf8")) end = (end + chunk).slice(-TAIL_BYTES - 1);
    return end;
  }

  private async bytes(pod: Pod, query: Query): Promise<Buffer> {
    return Buffer.concat(await (await this.open(pod, query)).toArray());
  }

  private open(pod: Pod, query: Query): Promise<IncomingMessage> {
    const container = relevantContainer(pod)?.name;
    return this.client.stream("GET", pathOf(PODS, pod.metadata, "log"), { query: { container, ...query } });
  }
}
