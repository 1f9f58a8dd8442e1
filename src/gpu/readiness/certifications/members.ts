// Which nodes a Certification takes, and when it must let go of one.

import type { CertificationMember } from "../../../api/certification.ts";
import { bootOf } from "../../rules/hardware.ts";
import type { ReadinessFleet } from "../fleet.ts";
import { nextRecord } from "../nodes/record.ts";
import { GONE } from "../obstacles.ts";
import { type NodeConclusion, skipped } from "./cohort.ts";
import type { CertificationTerms } from "./terms.ts";

/** Whether the node loop is about to start a new epoch for the node, which would void a result obtained now. */
export function isUnsettled(name: string, { policy }: CertificationTerms, fleet: ReadinessFleet): boolean {
  const node = fleet.nodes.get(name);
  if (!node || !policy || fleet.policyOf(node) !== policy) return false;
  const record = fleet.recordOf(name);
  return nextRecord(record, { node, policy, result: fleet.resultFor(name), now: Date.now() }).epoch !== record?.epoch;
}

export function memberFor(name: string, { policy }: CertificationTerms, fleet: ReadinessFleet): CertificationMember {
  const node = fleet.nodes.get(name);
  if (!node) return { name, ...skipped(GONE) };
  if (policy && fleet.policyOf(node) !== policy) {
    const message = `The policy ${policy.metadata.name} does not look after it.`;
    return { name, ...skipped({ reason: "NotInPolicy", message }) };
  }
  return { name, bootID: bootOf(node), epoch: policy && fleet.recordOf(name)?.epoch };
}

/** Returns `Skipped` if the node was deleted, rebooted or changed state since the Certification took it. */
export function changeOf(
  { name, bootID, epoch }: CertificationMember,
  fleet: ReadinessFleet,
): NodeConclusion | undefined {
  const node = fleet.nodes.get(name);
  if (!node) return skipped(GONE);
  if (bootOf(node) !== bootID) return skipped({ reason: "Rebooted", message: "It rebooted during the checks." });
  const record = fleet.recordOf(name);
  if (epoch === undefined || record?.epoch === epoch) return undefined;
  return skipped({ reason: "NodeChanged", message: `Its state changed during the checks. ${record?.message ?? ""}` });
}
