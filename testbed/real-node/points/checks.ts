// Helpers for the points that run GPU checks.

import type { z } from "zod";
import type { checkSchema } from "../../../src/api/check.ts";
import { CheckRun, type CheckRunStatus } from "../../../src/api/check-run.ts";
import { isFinished } from "../../../src/gpu/rules/finished.ts";
import { objectOf } from "../../cluster/apply.ts";
import { until } from "../../cluster/until.ts";
import { IMAGES } from "../images.ts";
import type { Site } from "../site.ts";

type WrittenCheck = z.input<typeof checkSchema>;

/** This check sets only the image, the sizes and a threshold, so that the default MPI settings are tested. */
export const ALL_REDUCE = {
  name: "all-reduce",
  type: "nccl-all-reduce",
  scope: "Group",
  image: IMAGES.mpi,
  nccl: { minBytes: "8K", maxBytes: "64K", iterations: 2 },
  thresholds: [{ statistic: "largestSize", min: 0.00001 }],
} satisfies WrittenCheck;

export async function runCheck(site: Site, check: WrittenCheck, nodes: readonly string[]): Promise<CheckRunStatus> {
  await site.apply([objectOf(CheckRun, check.name, { check, nodes })]);
  let status: CheckRunStatus | undefined;
  return until(
    async () => {
      status = (await site.client.get(CheckRun, { name: check.name }))?.status;
      return isFinished({ status }) && status;
    },
    { what: `the CheckRun ${check.name} to finish`, seconds: 1800, context: () => describeRun(status) },
  );
}

export function describeRun({ phase, reason, message, failureLog }: CheckRunStatus = {}): string {
  return `${phase}, ${reason}: ${message}\n${failureLog?.tail ?? ""}`;
}
