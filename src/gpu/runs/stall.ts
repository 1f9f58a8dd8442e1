import type { Pod } from "../../kube/resources.ts";
import type { PodLogs } from "./logs.ts";
import { occursIn, PatternTooSlow } from "./patterns.ts";

/** The pod whose log to watch for a stall, and the time limits in milliseconds. */
export interface Listening {
  readonly pod: Pod;
  /** When the attempt began to run. */
  readonly since: number;
  /** How long the log may show no progress. */
  readonly silence: number;
  /** Until this time the program is starting up, and may be silent. */
  readonly graceUntil: number;
}

const LOOKS_PER_SILENCE = 4;
const SHORTEST_PAUSE = 250;

/**
 * Detects a stall in one attempt's log. A hung collective keeps its GPUs busy, so only silence reveals it. The time of
 * the last output is kept here, because a log that the kubelet has just rotated looks silent.
 */
export class StallWatch {
  private lookedAt = 0;
  private heardAt = 0;

  /** Returns the time of the next look, or `stalled`. An unreadable log is no stall, and is left to the time-out. */
  async look(
    logs: PodLogs,
    { pod, since, silence, graceUntil }: Listening,
    pattern: string | undefined,
    now: number,
  ): Promise<number | "stalled"> {
    const pause = Math.max(silence / LOOKS_PER_SILENCE, SHORTEST_PAUSE);
    const last = Math.max(this.lookedAt, since);
    if (now < last + pause) return last + pause;

    // `sinceSeconds` is relative, so a difference between our clock and the kubelet's does not matter.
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
