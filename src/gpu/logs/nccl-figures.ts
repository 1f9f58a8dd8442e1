import { inferCollective } from "./nccl-collective.ts";
import type { NcclRow } from "./nccl-rows.ts";
import type { NcclRun } from "./nccl-run.ts";

/** The figures of one run. Bandwidths are in GB/s, and a value that the log does not show is null. */
export interface NcclFigures {
  readonly collective: string | null;
  /** The model, such as `H100`; `product` is its full name. */
  readonly gpu: string | null;
  readonly product: string | null;
  readonly rankLines: number;
  /** The highest rank, plus one. */
  readonly ranks: number | null;
  readonly hosts: readonly string[];
  readonly rows: number;
  readonly largestSizeBytes: number | null;
  readonly busbwOutOfPlaceAtLargest: number | null;
  readonly busbwInPlaceAtLargest: number | null;
  readonly peakBusbw: number | null;
  readonly avgBusBandwidth: number | null;
  readonly footers: number;
  readonly wrongCount: number | null;
  readonly outOfBounds: number | null;
  readonly results: readonly NcclRow[];
}

export function figuresOf(run: NcclRun): NcclFigures {
  const { devices, rows, footers } = run;
  const largestSizeBytes = highest(rows.map((row) => row.sizeBytes));
  const largest = rows.find((row) => row.sizeBytes === largestSizeBytes);
  const halves = rows.flatMap((row) => [row.outOfPlace, row.inPlace]);
  const wrong = halves.flatMap((half) => half.wrong ?? []);
  const product = devices[0]?.product || null;
  return {
    collective: run.named ?? inferCollective(run) ?? null,
    gpu: product && modelOf(product),
    product,
    rankLines: devices.length,
    ranks: highest(devices.map(({ rank }) => rank + 1)),
    hosts: [...new Set(devices.map(({ host }) => host))],
    rows: rows.length,
    largestSizeBytes,
    busbwOutOfPlaceAtLargest: largest?.outOfPlace.busbw ?? null,
    busbwInPlaceAtLargest: largest?.inPlace.busbw ?? null,
    peakBusbw: highest(halves.map((half) => half.busbw)),
    avgBusBandwidth: run.average ?? null,
    footers: footers.length,
    wrongCount: wrong.length > 0 ? wrong.reduce((sum, count) => sum + count) : null,
    outOfBounds: footers[0]?.outOfBounds ?? null,
    results: rows,
  };
}

function highest(values: readonly number[]): number | null {
  return values.length > 0 ? values.reduce((a, b) => Math.max(a, b)) : null;
}

function modelOf(product: string): string {
  return /\b(?:[RG]TX (?:PRO )?)?[A-Z]{0,2}\d{1,4}[A-Za-z]?(?: Ti)?\b/.exec(product)?.[0] ?? product;
}
