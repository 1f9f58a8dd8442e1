// The labels and annotations that show a Node's GPU readiness, and those that request a certification or a release.

import { z } from "zod";
import { GROUP } from "./names.ts";

/** A label that names the GpuReadinessPolicy that manages the node. */
export const POLICY_LABEL = `${GROUP}/gpu-policy`;
export const READINESS_LABEL = `${GROUP}/gpu-readiness`;

export const READINESS_CONDITION = "GpuReady";

export const READINESS = ["pending", "passed", "failed", "inconclusive", "released"] as const;
export type Readiness = (typeof READINESS)[number];

/** Puts the node in service without a pass. The value is the reason. The controller records and then removes it. */
export const RELEASE_ANNOTATION = `${GROUP}/release`;

/** A new value requests a certification, even of a cordoned node. The node is unproven until it passes again. */
export const REQUEST_ANNOTATION = `${GROUP}/certify`;
/** The last request that has a result. The controller sets it in the same write as the readiness label. */
export const ANSWER_ANNOTATION = `${GROUP}/certified`;

/** Holds the node's `NodeRecord` as JSON. The label, the condition and the taint are all derived from that record. */
export const RECORD_ANNOTATION = `${GROUP}/gpu-record`;

export const nodeRecordSchema = z.object({
  policy: z.string(),
  state: z.enum(READINESS),
  reason: z.string(),
  message: z.string(),
  since: z.iso.datetime(),
  /** The epoch changes with the state. A result counts only for the epoch in which its Certification began. */
  epoch: z.string(),
  /** Whether the node is kept out of service. */
  held: z.boolean(),
  bootID: z.string().optional(),
  driver: z.string().optional(),
  /** The last value of the request annotation that the controller saw. */
  request: z.string().optional(),
  /** True from a request until the next pass or release, so that retries also run on a cordoned node. */
  requested: z.boolean().optional(),
  /** The number of consecutive results that were not a pass. `checksDigest` identifies the checks that ran. */
  tries: z.int().min(0).optional(),
  checksDigest: z.string().optional(),
  /** The checks not yet passed, each with its reason. A pass or a release clears them; a reboot does not. */
  unmet: z.array(z.tuple([z.string(), z.string()])).optional(),
  /** A digest of the selector that last matched the node. `unselectedSince` is when the policy stopped matching it. */
  selector: z.string().optional(),
  unselectedSince: z.iso.datetime().optional(),
  /** The Certification, check and CheckRun that produced the current result. */
  certification: z.string().optional(),
  check: z.string().optional(),
  run: z.string().optional(),
  /** Why a node that is due cannot be certified now. */
  waiting: z.string().optional(),
  overdue: z.boolean().optional(),
});

export type NodeRecord = z.output<typeof nodeRecordSchema>;
