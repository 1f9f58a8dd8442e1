import type { Pod } from "../../kube/resources.ts";
import type { PodLogs } from "./logs.ts";
import { occursIn, PatternTooSlow } from "./patterns.ts";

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
    logs: PodLogs,
    { pod, since, silence, graceUntil }: Listening,
    pattern: string | undefined,
    now: number,
  ): Promise<number | "stalled"> {
    const pause = Math.max(silence / LOOKS_PER_SILENCE, SHORTEST_PAUSE);
    const last = Math.max(this.lookedAt, since);
    if (now < last + pause) return last + pause;

    // By the kubelet's own clock.
    const recent = { sinceSeconds: Math.ceil(Math.min(now - last + SHORTEST_PAUSE, silence) / 1000) };
    try {
      const heard = await (pattern === undefined
        ? logs.hasOutput(pod, recent)
        : logs.scan(pod, (log) => occursIn(log, pattern), recent));
      if (heard) this.heardAt = now;
    } catch (error) {
      if (error instanceof PatternTooSlow) throw error;
      return now + pause;
    }
    this.lookedAt = now;
    return now >= Math.max(Math.max(this.heardAt, since) + silence, graceUntil) ? "stalled" : now + pause;
  }
}
