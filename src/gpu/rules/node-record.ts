import {
  ANSWER_ANNOTATION,
  type NodeRecord,
  nodeRecordSchema,
  POLICY_LABEL,
  READINESS_LABEL,
  RECORD_ANNOTATION,
  type Readiness,
} from "../../api/node-readiness.ts";
import type { Stored } from "../../api/resource.ts";

/** A record that cannot be read counts as none. */
export function readRecord({ metadata }: Stored): NodeRecord | undefined {
  try {
    return nodeRecordSchema.parse(JSON.parse(metadata.annotations?.[RECORD_ANNOTATION] ?? ""));
  } catch {
    return undefined;
  }
}

/** The result of that request: `pending` until there is one, and `undefined` if no policy looks after the node. */
export function answerTo(request: string, { metadata: { labels, annotations } }: Stored): Readiness | undefined {
  if (labels?.[POLICY_LABEL] === undefined) return undefined;
  return annotations?.[ANSWER_ANNOTATION] === request ? (labels[READINESS_LABEL] as Readiness) : "pending";
}
