import type { NcclRow } from "./nccl-rows.ts";
import type { NcclRun } from "./nccl-run.ts";

export const COLLECTIVES = [
  "all_reduce",
  "all_gather",
  "alltoall",
  "alltoallv",
  "broadcast",
  "gather",
  "hypercube",
  "reduce",
  "reduce_scatter",
  "scatter",
  "sendrecv",
];

const PROGRAM = new RegExp(`\\b(${COLLECTIVES.join("|")})(?:_perf|\\.cu\\b)`);

/** The collective whose program or source file the text names. */
export function namedCollective(text: string): string | undefined {
  return PROGRAM.exec(text)?.[1];
}

/** Infers the collective from the shape of a row. nccl-tests has printed its name only since mid 2025. */
export function inferCollective({ rows, columns }: NcclRun): string | undefined {
  const row = rows.findLast(({ count }) => count > 0);
  if (!row || (row.root ?? -1) >= 0) return undefined;
  // In some collectives `count` is only one rank's share, so the size is more than `count` elements.
  const divided = row.sizeBytes > row.count * elementBytes(row);
  if (row.redop !== null && row.redop !== "none") return divided ? "reduce_scatter" : "all_reduce";
  if (!divided) return undefined;
  if (row.root === null && columns) return columns.includes("redop") ? "alltoall" : "all_gather";
  if (row.outOfPlace.wrong === null) return undefined;
  return row.inPlace.wrong === null ? "alltoall" : "all_gather";
}

function elementBytes({ type }: NcclRow): number {
  if (/double|64/.test(type)) return 8;
  if (/half|16/.test(type)) return 2;
  return /char|8/.test(type) ? 1 : 4;
}
