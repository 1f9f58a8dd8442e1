// What a Node shows of its GPU readiness, and how anyone asks for a new certification.

import { GROUP } from "./names.ts";
import type { Stored } from "./resource.ts";

/** Names the GpuReadinessPolicy that looks after the node. */
export const POLICY_LABEL = `${GROUP}/gpu-policy`;
export const READINESS_LABEL = `${GROUP}/gpu-readiness`;

export type Readiness = "pending" | "passed" | "failed" | "inconclusive" | "released";

/** Setting it to a new value makes the node unproven until it passes again, even while it is cordoned. */
export const REQUEST_ANNOTATION = `${GROUP}/certify`;
/** The last request that got a result. It changes in the same write as the label. */
export const ANSWER_ANNOTATION = `${GROUP}/certified`;

/** The result of that request: `pending` until there is one, and `undefined` if no policy looks after the node. */
export function answerTo(request: string, { metadata: { labels, annotations } }: Stored): Readiness | undefined {
  if (labels?.[POLICY_LABEL] === undefined) return undefined;
  return annotations?.[ANSWER_ANNOTATION] === request ? (labels[READINESS_LABEL] as Readiness) : "pending";
}
