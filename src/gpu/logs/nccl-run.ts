import type { NcclRow } from "./nccl-rows.ts";

/** Bounds memory. A sweep to 16 GiB in steps of 1 MiB has 16,384 rows. */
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

/** What nccl-tests wrote, in either of its forms, before any judgement. */
export interface NcclRun {
  /** The collective, where the log names the program. */
  named?: string | undefined;
  /** How many times the program introduced itself. */
  headers: number;
  columns?: readonly string[] | undefined;
  devices: Device[];
  rows: NcclRow[];
  largestBegun: number;
  footers: Footer[];
  average?: number | undefined;
  /** The program's own check against `NCCL_TESTS_MIN_BW` failed. */
  belowOwnMinimum?: boolean;
  /** The footer's later lines were seen. */
  concluded?: boolean;
}

export function emptyRun(): NcclRun {
  return { headers: 0, devices: [], rows: [], largestBegun: 0, footers: [] };
}
