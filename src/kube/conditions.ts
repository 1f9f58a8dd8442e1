import { type Condition, MAX_CONDITION_MESSAGE } from "../api/conditions.ts";
import { clip, timestampOf } from "./format.ts";

/** A condition before it is given its time. */
export type Said = Omit<Condition, "lastTransitionTime">;

/** Keeps the time of a condition whose status stays, so that saying the same again changes nothing. */
export function withCondition(current: readonly Condition[] = [], next: Said, now: number = Date.now()): Condition[] {
  const earlier = current.find(({ type }) => type === next.type);
  const updated = {
    ...next,
    message: clip(next.message, MAX_CONDITION_MESSAGE),
    lastTransitionTime: earlier?.status === next.status ? earlier.lastTransitionTime : timestampOf(now),
  };
  return earlier ? current.map((each) => (each === earlier ? updated : each)) : [...current, updated];
}

/** What `kubectl wait` can ask of work that has ended. */
export function finalConditions(passed: boolean, why: Pick<Said, "reason" | "message">, now: number): Condition[] {
  const finished = withCondition([], { type: "Finished", status: "True", ...why }, now);
  return withCondition(finished, { type: "Passed", status: passed ? "True" : "False", ...why }, now);
}
