import { setTimeout as sleep } from "node:timers/promises";

const BACK_OFF_MS = [250, 500, 1000];
const MAX_WAIT_MS = 30_000;

export interface RetryableOutcome<T> {
  readonly outcome: T;
  /** Whether another try might go better. */
  readonly transient: boolean;
  /** The server's `Retry-After` header. */
  readonly retryAfter?: string | undefined;
}

/** Tries up to four times, until an outcome is not transient, and returns the last outcome. */
export async function withRetries<T>(attempt: () => Promise<RetryableOutcome<T>>): Promise<T> {
  for (const backOff of BACK_OFF_MS) {
    const { outcome, transient, retryAfter } = await attempt();
    if (!transient) return outcome;
    await sleep(waitFor(retryAfter, backOff));
  }
  return (await attempt()).outcome;
}

/** Returns the milliseconds to wait before the next try. `Retry-After` holds either seconds or a date. */
export function waitFor(retryAfter: string | undefined, backOff: number, now = Date.now()): number {
  const asked = /^\d+$/.test(retryAfter ?? "") ? Number(retryAfter) * 1000 : Date.parse(retryAfter ?? "") - now;
  return Math.min(MAX_WAIT_MS, Math.max(backOff, asked || 0));
}
