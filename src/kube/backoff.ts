import { setTimeout as sleep } from "node:timers/promises";

const FIRST_MILLISECONDS = 200;

/** Doubles with each failure, with jitter so that a fleet of agents does not come back at once. */
export function backoff(failures: number, mostSeconds: number): number {
  return Math.min(FIRST_MILLISECONDS * 2 ** (failures - 1), mostSeconds * 1000) * (0.75 + Math.random() / 4);
}

/** Ends early, and quietly, when the signal aborts. */
export function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  return sleep(milliseconds, undefined, { signal }).catch(() => {});
}
