import type { NcclRow } from "./nccl-rows.ts";

/** This limit on rows and ranks bounds memory. A sweep to 16 GiB in steps of 1 MiB has 16,384 rows. */
export const MAX_ENTRIES = 50_000;

export interface Device {
  readonly rank: number;
  readonly host: string;
  readonly product: string;
}

export interface Footer {
  readonly outOfBounds: number;
  readonly ok: boolean;
}

/** The parsed output of nccl-tests, from text or from JSON, before it is judged. */
export interface NcclRun {
  /** The collective, where the log names the program. */
  named?: string | undefined;
  /** How many times the program printed its header. */
  headers: number;
  columns?: readonly string[] | undefined;
  devices: Device[];
  rows: NcclRow[];
  largestBegun: number;
  footers: Footer[];
  average?: number | undefined;
  /** True if the program's own check against `NCCL_TESTS_MIN_BW` failed. */
  belowOwnMinimum?: boolean;
  /** True if the log has the last lines of the summary. */
  concluded?: boolean;
}

export function emptyRun(): NcclRun {
  return { headers: 0, devices: [], rows: [], largestBegun: 0, footers: [] };
}
