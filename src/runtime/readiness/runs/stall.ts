import { MAX_LOG_BYTES } from "../../../api/logs/lines.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Pod } from "../../kube/resources.ts";
import { recentLog } from "./logs.ts";
import { occursIn } from "./patterns.ts";

/** Times are in milliseconds. */
export interface Listening {
  readonly pod: Pod;
  /** When it began to run. */
  readonly since: number;
  /** How long it may show no progress. */
  readonly silence: number;
  /** Until then it is starting up, and may be silent. */
  readonly graceUntil: number;
}

const LOOKS_PER_SILENCE = 4;
const SHORTEST_PAUSE = 250;

/**
 * Listens to one attempt's log: a hung collective keeps its GPUs busy, so only silence shows it. It remembers what it
 * heard, because the kubelet's rotation leaves a log that looks silent.
 */
export class StallWatch {
  private lookedAt = 0;
  private heardAt = 0;

  /** When to call again, or `stalled`. A log that cannot be opened proves nothing, and is left to the time-out. */
  async look(
    client: KubeClient,
    { pod, since, silence, graceUntil }: Listening,
    pattern: string | undefined,
    now: number,
  ): Promise<number | "stalled"> {
    const pause = Math.max(silence / LOOKS_PER_SILENCE, SHORTEST_PAUSE);
    const last = Math.max(this.lookedAt, since);
    if (now < last + pause) return last + pause;

    const limit = pattern === undefined ? 1 : MAX_LOG_BYTES;
    const window = Math.min(now - last + SHORTEST_PAUSE, silence);
    const log = await recentLog(client, pod, window, limit).catch(() => undefined);
    if (log === undefined) return now + pause;
    this.lookedAt = now;
    if (pattern === undefined ? log !== "" : await occursIn(log, pattern)) this.heardAt = now;
    return now >= Math.max(Math.max(this.heardAt, since) + silence, graceUntil) ? "stalled" : now + pause;
  }
}
