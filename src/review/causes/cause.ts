import { groupsOf } from "../collections.ts";
import type { Cause } from "../model.ts";

export const UNKNOWN: Cause = { cause: "unknown" };

export function keyOfCause({ cause, name }: Cause): string {
  return name === undefined ? cause : `${cause} ${name}`;
}

export function distinct(causes: readonly Cause[]): Cause[] {
  return groupsOf(causes, keyOfCause).map(([first]) => first);
}

/** Returns the most that can be said of a change that comes from at least one of these causes. */
export function oneOf(candidates: readonly Cause[]): Cause {
  const [first = UNKNOWN, ...others] = distinct(candidates);
  if (others.length === 0) return first;
  return others.every(({ cause }) => cause === first.cause) ? { cause: first.cause } : UNKNOWN;
}
