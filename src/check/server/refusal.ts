import { type FieldPath, isSecret, type KubeObject, listAt, textAt, type Value } from "../../objects/object.ts";
import type { ApiResponse } from "../../system/control-plane/control-plane.ts";

export interface Refusal {
  readonly reason: string;
  readonly field?: FieldPath | undefined;
  /** Set if the server does not know the kind or a field. Another Kubernetes version might know it. */
  readonly unknown?: "kind" | "field" | undefined;
}

const MAX_REASON_LENGTH = 600;
/** Matches how server-side apply names a field that it cannot parse. The match ends before any value. */
const PARSE_FAULT = /(\.\S+): (field not declared in schema|expected \w+)/;

export function refusalOf(object: KubeObject, { status, body }: ApiResponse): Refusal {
  const answer = body as Value;
  if (status === 404 && !textAt(answer, "details", "name"))
    return { reason: `it does not serve ${object.kind} in ${object.apiVersion} at that point`, unknown: "kind" };

  const message = textAt(answer, "message") ?? `HTTP ${status}`;
  const causes = listAt(answer, "details", "causes");
  const parseFault = PARSE_FAULT.exec(message);
  const reason =
    isSecret(object) && status !== 404
      ? withoutValues(message, causes)
      : message.replace(/^(failed to create typed patch object \(.*?\)|\S+ ".*?" is invalid): /, "");
  return {
    reason: reason.length > MAX_REASON_LENGTH ? `${reason.slice(0, MAX_REASON_LENGTH)}...` : reason,
    field: fieldPathOf(textAt(causes, 0, "field") ?? parseFault?.[1]),
    unknown: parseFault?.[2]?.startsWith("field") ? "field" : undefined,
  };
}

/** The server's message may quote a Secret's data, so only the parts that are known to be safe are passed on. */
function withoutValues(message: string, causes: readonly Value[]): string {
  const fields = causes.map((cause) => {
    const field = textAt(cause, "field") ?? "";
    return `${field}: ${textAt(cause, field.startsWith("metadata") ? "message" : "reason")}`;
  });
  const safePart = PARSE_FAULT.exec(message) ?? /illegal base64 data|entity too large/.exec(message);
  return fields.join(", ") || (safePart?.[0] ?? "its words are withheld, as they may quote the Secret");
}

/** Parses a path such as `spec.ports[0].name`. A wrong step is harmless: it only makes the reported line less exact. */
function fieldPathOf(field: string | undefined): FieldPath | undefined {
  return field?.match(/[^.[\]]+/g)?.map((step) => (/^\d+$/.test(step) ? Number(step) : step));
}
