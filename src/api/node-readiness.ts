// What a Node shows of its GPU readiness, and how anyone asks for a new certification.

import { z } from "zod";
import { GROUP, UNPROVEN_TAINT } from "./names.ts";

/** Names the GpuReadinessPolicy that looks after the node. */
export const POLICY_LABEL = `${GROUP}/gpu-policy`;
export const READINESS_LABEL = `${GROUP}/gpu-readiness`;

export const READINESS_CONDITION = "GpuReady";

export const READINESS = ["pending", "passed", "failed", "inconclusive", "released"] as const;
export type Readiness = (typeof READINESS)[number];

/** Lets the node in without a pass. Its value says why. The controller removes it once it has taken note. */
export const RELEASE_ANNOTATION = `${GROUP}/release`;

/** Setting it to a new value makes the node unproven until it passes again, even while it is cordoned. */
export const REQUEST_ANNOTATION = `${GROUP}/certify`;
/** The last request that got a result. It changes in the same write as the label. */
export const ANSWER_ANNOTATION = `${GROUP}/certified`;

/** The controller's memory of the node, as JSON. The label, the condition and the taint all follow from it. */
export const RECORD_ANNOTATION = `${GROUP}/gpu-record`;

export const nodeRecordSchema = z.object({
  policy: z.string(),
  state: z.enum(READINESS),
  reason: z.string(),
  message: z.string(),
  since: z.iso.datetime(),
  /** New with each change of state. A result counts only for the epoch in which its Certification took the node. */
  epoch: z.string(),
  /** Whether the node is kept out of service. */
  held: z.boolean(),
  bootID: z.string().optional(),
  driver: z.string().optional(),
  /** The last request that was seen. */
  request: z.string().optional(),
  /** Set from a request until a pass, so that retries too go ahead under a cordon. */
  requested: z.boolean().optional(),
  /** Results in a row that were no pass, and the digest of the checks that gave them. */
  tries: z.int().min(0).optional(),
  checksDigest: z.string().optional(),
  /** The checks that it has not got past, each with why. They outlast a reboot, and end with a pass or a release. */
  unmet: z.array(z.tuple([z.string(), z.string()])).optional(),
  /** The digest of the selector that last chose it, and since when the policy's no longer does. */
  selector: z.string().optional(),
  unselectedSince: z.iso.datetime().optional(),
  /** Where the result came from. */
  certification: z.string().optional(),
  check: z.string().optional(),
  run: z.string().optional(),
  /** Why a node that is due cannot be certified now. */
  waiting: z.string().optional(),
  overdue: z.boolean().optional(),
});

export type NodeRecord = z.output<typeof nodeRecordSchema>;

export function isUnprovenTaint({ key, effect }: { key: string; effect: string }): boolean {
  return key === UNPROVEN_TAINT.key && effect === UNPROVEN_TAINT.effect;
}

export function isTainted({ spec }: { spec?: { taints?: { key: string; effect: string }[] } }): boolean {
  return spec?.taints?.some(isUnprovenTaint) ?? false;
}
