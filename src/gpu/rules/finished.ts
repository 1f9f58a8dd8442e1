import type { Certification } from "../../api/certification.ts";
import type { CheckRunStatus } from "../../api/check-run.ts";

export function isConcluded({ status }: Pick<Certification, "status">): boolean {
  return status?.finishedAt !== undefined;
}

export function isFinished({ status }: { status?: Pick<CheckRunStatus, "phase"> }): boolean {
  return status?.phase === "Succeeded" || status?.phase === "Failed";
}
