import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../src/base/errors.ts";

export interface UntilOptions {
  /** What the failure message says was awaited. The default is the condition's source text. */
  readonly what?: string;
  /** The time limit, 90 by default. The limit exists to catch hangs, not to test speed. */
  readonly seconds?: number;
  /** Returns more text for the failure message. */
  readonly context?: () => string;
}

type Falsy = false | undefined | null | 0 | "";

/** Polls until the condition returns a truthy value, and returns that value. An exception counts as "not yet". */
export async function until<T>(
  condition: () => T | Falsy | Promise<T | Falsy>,
  options: UntilOptions = {},
): Promise<T> {
  const { what = String(condition), seconds = 90, context } = options;
  const deadline = Date.now() + seconds * 1000;
  for (let pause = 20; ; pause = Math.min(pause * 1.3, 300)) {
    let last: string;
    try {
      const result = await condition();
      if (result) return result;
      last = `it last gave ${result}`;
    } catch (error) {
      last = `it last threw: ${messageOf(error)}`;
    }
    if (Date.now() > deadline) throw new Error(`waited ${seconds} s for ${what}\n${last}\n${context?.() ?? ""}`);
    await sleep(pause);
  }
}
