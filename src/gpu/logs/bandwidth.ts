import { abbreviate } from "../../base/text.ts";
import type { NcclReport } from "./nccl.ts";
import type { NcclFigures } from "./nccl-figures.ts";
import { formatSize } from "./sizes.ts";
import { noPass, pass } from "./verdict.ts";

/** One healthy run can peak at 235 GB/s and average 68, so a threshold always names its statistic. */
export type Statistic = "largest" | "peak" | "average" | { readonly sizeBytes: number };

/** A bandwidth in GB/s, or why it cannot be read. `label` and `problem` are phrases for use in a message. */
export type BandwidthReading = { readonly value: number; readonly label: string } | { readonly problem: string };

export function busBandwidth(figures: NcclFigures, statistic: Statistic): BandwidthReading {
  const { largestSizeBytes, peakBusbw, avgBusBandwidth, ranks } = figures;
  if (largestSizeBytes === null || peakBusbw === null) return { problem: "the log has no result rows" };
  if (ranks === 1 && peakBusbw === 0) return { problem: "a single rank has no bus bandwidth" };
  if (statistic === "peak") return { value: peakBusbw, label: "peak bus bandwidth" };
  if (statistic !== "average") return atSize(figures, statistic === "largest" ? largestSizeBytes : statistic.sizeBytes);
  if (avgBusBandwidth === null) return { problem: "the log has no average line" };
  return { value: avgBusBandwidth, label: "average bus bandwidth" };
}

/** Returns the out-of-place bus bandwidth at one message size, averaged over the repeats of that size. */
function atSize({ results, ranks }: NcclFigures, sizeBytes: number): BandwidthReading {
  // A collective that splits its buffer rounds each rank's share down to 16 bytes, so 8G on 24 ranks prints less.
  const rounding = Math.min(16 * (ranks ?? 1), sizeBytes / 100);
  const sizes = [...new Set(results.map((row) => row.sizeBytes))].sort((a, b) => b - a);
  const size = sizes.find((printed) => printed <= sizeBytes && printed >= sizeBytes - rounding);
  const rows = results.filter((row) => row.sizeBytes === size);
  if (rows.length === 0)
    return {
      problem: `the log has no row for ${formatSize(sizeBytes)}, only for ${abbreviate(sizes.map(formatSize))}`,
    };
  const mean = rows.reduce((sum, row) => sum + row.outOfPlace.busbw, 0) / rows.length;
  return { value: Number(mean.toPrecision(10)), label: `bus bandwidth at ${formatSize(sizeBytes)}` };
}

/** Fails a passing run that is below a minimum in GB/s. A statistic that cannot be read is never a pass. */
export function requireBandwidth(report: NcclReport, statistic: Statistic, minimum: number): NcclReport {
  if (report.verdict !== "pass") return report;
  const measured = busBandwidth(report, statistic);
  if ("problem" in measured) {
    const message = `The minimum bandwidth cannot be judged: ${measured.problem}`;
    return { ...report, ...noPass("invalid", "no-measurement", "setup", message) };
  }
  const subject = `The ${measured.label} is ${measured.value} GB/s`;
  const judgement =
    measured.value >= minimum
      ? pass(`${subject}, which meets the minimum of ${minimum}`)
      : noPass("fail", "low-bandwidth", "unknown", `${subject}, below the minimum of ${minimum}`);
  return { ...report, ...judgement };
}
