import { setTimeout as sleep } from "node:timers/promises";

const FIRST_MILLISECONDS = 200;

/** Returns a delay in milliseconds that doubles with each failure. Jitter keeps agents from all retrying at once. */
export function backoff(failures: number, mostSeconds: number): number {
  return Math.min(FIRST_MILLISECONDS * 2 ** (failures - 1), mostSeconds * 1000) * (0.75 + Math.random() / 4);
}

/** Sleeps, but resolves early and without an error when the signal aborts. */
export function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  return sleep(milliseconds, undefined, { signal }).catch(() => {});
}
