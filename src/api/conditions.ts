import { z } from "zod";
import { keyedBy, timestamp } from "./fields.ts";

const MESSAGE_CHARACTERS = 4096;

const condition = z.strictObject({
  type: z.string().max(64).describe("What the condition is about."),
  status: z.enum(["True", "False", "Unknown"]).describe("Whether it holds."),
  reason: z.string().max(128).describe("Why, in one word for programs."),
  message: z.string().max(MESSAGE_CHARACTERS).describe("Why, for people."),
  lastTransitionTime: timestamp.describe("When `status` last changed."),
  observedGeneration: z.int().optional().describe("The generation of the spec that it speaks of."),
});

export const conditions = keyedBy(z.array(condition).max(16), "type");

export type Condition = z.output<typeof condition>;

/** A condition before it is given its time. */
export type Said = Omit<Condition, "lastTransitionTime">;

/** Keeps the time of a condition whose status stays, so that saying the same again changes nothing. */
export function withCondition(current: readonly Condition[] = [], next: Said, now: number = Date.now()): Condition[] {
  const earlier = current.find(({ type }) => type === next.type);
  const updated = {
    ...next,
    message: clip(next.message, MESSAGE_CHARACTERS),
    lastTransitionTime: earlier?.status === next.status ? earlier.lastTransitionTime : timestampOf(now),
  };
  return earlier ? current.map((each) => (each === earlier ? updated : each)) : [...current, updated];
}

/** What `kubectl wait` can ask of work that has ended. */
export function finalConditions(passed: boolean, why: Pick<Said, "reason" | "message">, now: number): Condition[] {
  const finished = withCondition([], { type: "Finished", status: "True", ...why }, now);
  return withCondition(finished, { type: "Passed", status: passed ? "True" : "False", ...why }, now);
}

/** In whole seconds, as Kubernetes keeps its own. */
export function timestampOf(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, "Z");
}

export function clip(text: string, most: number): string {
  return text.length <= most ? text : `${text.slice(0, most - 3).replace(/[\ud800-\udbff]$/, "")}...`;
}
