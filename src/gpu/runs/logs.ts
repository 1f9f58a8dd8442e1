import type { IncomingMessage } from "node:http";
import { limiter } from "../../base/parallel.ts";
import type { KubeClient, KubeRequestOptions } from "../../kube/client.ts";
import { PODS, type Pod, pathOf } from "../../kube/resources.ts";
import { MAX_LOG_BYTES } from "../logs/lines.ts";
import { TAIL_BYTES, TAIL_LINES } from "./failure-log.ts";
import { relevantContainer } from "./pods.ts";

const SMALL_LOG_BYTES = 1024 * 1024;

type Query = KubeRequestOptions["query"];

/** Reads the log of a pod's `relevantContainer`. Memory stays bounded however many runs end at once. */
export class PodLogs {
  private readonly oneLargeLog = limiter(1);

  constructor(private readonly client: KubeClient) {}

  /**
   * Passes the log to `use`, which must keep no part of it. A log over the size limit is cut one byte past the limit,
   * so that `use` can tell that it is too large.
   */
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

  /** Returns the end of the log. It is cut here, because `limitBytes` would keep the start of the last lines. */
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
