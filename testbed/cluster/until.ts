import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../src/base/errors.ts";

export interface UntilOptions {
  /** Default: the condition's source text. */
  readonly what?: string;
  /** Default: 90. It catches hangs and measures nothing. */
  readonly seconds?: number;
  /** More for the failure's message. */
  readonly context?: () => string;
}

type Falsy = false | undefined | null | 0 | "";

/** Polls until the condition gives something truthy, and returns that. Throwing counts as "not yet". */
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
