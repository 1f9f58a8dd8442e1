import { type Condition, MAX_CONDITION_MESSAGE } from "../api/conditions.ts";
import { clip, timestampOf } from "./format.ts";

export type ConditionValue = Pick<Condition, "status" | "reason" | "message">;

export function conditionValue(holds: boolean, reason: string, message: string): ConditionValue {
  return { status: holds ? "True" : "False", reason, message: clip(message, MAX_CONDITION_MESSAGE) };
}

/** Sets conditions by type. One whose status is unchanged keeps its time, so repeating an update changes nothing. */
export function withConditions(
  current: readonly Condition[] = [],
  values: Readonly<Record<string, ConditionValue>>,
  now: number,
  observedGeneration?: number,
): Condition[] {
  const byType = new Map(current.map((condition) => [condition.type, condition]));
  for (const [type, value] of Object.entries(values)) {
    const earlier = byType.get(type);
    const lastTransitionTime = earlier?.status === value.status ? earlier.lastTransitionTime : timestampOf(now);
    byType.set(type, { type, ...value, observedGeneration, lastTransitionTime });
  }
  return [...byType.values()];
}

/** Returns the `Finished` and `Passed` conditions of work that has ended, for `kubectl wait`. */
export function finalConditions(passed: boolean, reason: string, message: string, now: number): Condition[] {
  const values = { Finished: conditionValue(true, reason, message), Passed: conditionValue(passed, reason, message) };
  return withConditions([], values, now);
}
