import { type Condition, MAX_CONDITION_MESSAGE } from "../api/conditions.ts";
import { clip, timestampOf } from "./format.ts";

/** A condition without its transition time. */
export type ConditionUpdate = Omit<Condition, "lastTransitionTime">;

/** Sets conditions by type. One whose status is unchanged keeps its time, so repeating an update changes nothing. */
export function withConditions(
  current: readonly Condition[] = [],
  updates: readonly ConditionUpdate[],
  now: number = Date.now(),
): Condition[] {
  const byType = new Map(current.map((condition) => [condition.type, condition]));
  for (const update of updates) {
    const earlier = byType.get(update.type);
    byType.set(update.type, {
      ...update,
      message: clip(update.message, MAX_CONDITION_MESSAGE),
      lastTransitionTime: earlier?.status === update.status ? earlier.lastTransitionTime : timestampOf(now),
    });
  }
  return [...byType.values()];
}

/** Returns the `Finished` and `Passed` conditions of work that has ended, for `kubectl wait`. */
export function finalConditions(
  passed: boolean,
  why: Pick<ConditionUpdate, "reason" | "message">,
  now: number,
): Condition[] {
  const finished = { type: "Finished", status: "True", ...why } as const;
  return withConditions([], [finished, { ...finished, type: "Passed", status: passed ? "True" : "False" }], now);
}
