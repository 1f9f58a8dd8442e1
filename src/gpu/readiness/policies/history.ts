import type { Certification } from "../../../api/certification.ts";
import type { NodeRecord } from "../../../api/node-readiness.ts";
import { compareText } from "../../../base/text.ts";
import { isConcluded } from "../../rules/finished.ts";
import { unresolvedLinks } from "../../rules/links.ts";

/** Returns the Certifications that are past the history limit, and that no node or link fault depends on. */
export function expired(
  certifications: readonly Certification[],
  limit: number,
  recordOf: (node: string) => NodeRecord | undefined,
): Certification[] {
  const isNeeded = (certification: Certification): boolean =>
    unresolvedLinks(certification, recordOf).length > 0 ||
    (certification.status?.nodes ?? []).some(({ name, epoch, result }) => {
      const record = recordOf(name);
      const yetToBeTaken = result !== "Skipped" && epoch !== undefined && record?.epoch === epoch;
      return yetToBeTaken || (record?.state === "failed" && record.certification === certification.metadata.name);
    });
  return certifications
    .filter(isConcluded)
    .sort(
      (a, b) =>
        compareText(b.status?.finishedAt ?? "", a.status?.finishedAt ?? "") ||
        Number(BigInt(b.metadata.resourceVersion) - BigInt(a.metadata.resourceVersion)),
    )
    .slice(limit)
    .filter((certification) => !isNeeded(certification));
}
