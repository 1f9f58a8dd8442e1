import { z } from "zod";
import { keyedBy, timestamp } from "./fields.ts";

export const MAX_CONDITION_MESSAGE = 4096;

const condition = z.strictObject({
  type: z.string().max(64).describe("What the condition is about."),
  status: z.enum(["True", "False", "Unknown"]).describe("Whether it holds."),
  reason: z.string().max(128).describe("Why, in one word for programs."),
  message: z.string().max(MAX_CONDITION_MESSAGE).describe("Why, for people."),
  lastTransitionTime: timestamp.describe("When `status` last changed."),
  observedGeneration: z.int().optional().describe("The generation of the spec that it speaks of."),
});

export const conditions = keyedBy(z.array(condition).max(16), "type");

export type Condition = z.output<typeof condition>;
