import { CERTIFICATION_LABEL, type Certification, type CertificationStatus } from "../../api/certification.ts";
import { CheckRun } from "../../api/check-run.ts";
import { groupBy } from "../../base/lists.ts";
import { compareText } from "../../base/text.ts";
import type { KubeClient } from "../../kube/client.ts";

/** The lowest and highest value of one measurement over the runs of a check. */
export interface MeasurementRange {
  readonly name: string;
  readonly lowest: number;
  readonly highest: number;
  readonly unit: string | undefined;
}

export interface CheckSummary {
  readonly name: string;
  readonly runs: number;
  readonly passed: number;
  readonly figures: MeasurementRange[];
}

export interface CertificationReport extends Omit<CertificationStatus, "round" | "conditions" | "checksDigest"> {
  readonly name: string;
  readonly policy: string | undefined;
  /** The checks, in the order in which they ran. */
  readonly checks: CheckSummary[];
}

export async function reportOn(
  client: KubeClient,
  { metadata, spec, status }: Certification,
): Promise<CertificationReport> {
  const { round: _, conditions: __, checksDigest: ___, ...found } = status ?? {};
  const runs = await client.list(CheckRun, { labelSelector: `${CERTIFICATION_LABEL}=${metadata.uid}` });
  runs.sort((a, b) => compareText(a.metadata.creationTimestamp, b.metadata.creationTimestamp));
  const checks = [...groupBy(runs, (run) => run.spec.check.name)].map(([name, own]) => ({
    name,
    runs: own.length,
    passed: own.filter((run) => run.status?.verdict === "Passed").length,
    figures: figuresOf(own),
  }));
  return { name: metadata.name, policy: spec.policy, phase: "Pending", ...found, checks };
}

function figuresOf(runs: readonly CheckRun[]): MeasurementRange[] {
  const measurements = runs.flatMap(({ status }) => status?.measurements ?? []);
  return [...groupBy(measurements, ({ name }) => name)].map(([name, each]) => {
    const values = each.map(({ value }) => value);
    return { name, lowest: Math.min(...values), highest: Math.max(...values), unit: each[0]?.unit };
  });
}
