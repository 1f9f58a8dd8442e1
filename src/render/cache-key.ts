import { ownDigest } from "../project/installation.ts";

/** The key for one kind of work. Our own code is among the inputs of all of it. */
export function cacheKey(work: string, inputs: unknown): string {
  return JSON.stringify([work, ownDigest(), inputs]);
}
