import type { Measurement } from "../../../api/check-run.ts";
import type { Metric } from "../../../api/check-settings.ts";
import { CUSTOM_STATISTICS } from "../../../api/threshold.ts";
import { median } from "../../../base/lists.ts";
import { clip } from "../../../kube/format.ts";
import { oversize } from "../../logs/lines.ts";
import { measurementName } from "../../rules/thresholds.ts";
import { type AttemptOutcome, badSetup, suspect } from "../outcome.ts";
import { matchesIn } from "../patterns.ts";
import type { RunAttempt } from "../workload/attempt.ts";
import { judgeResult } from "./thresholds.ts";

const NUMBER = /^[+-]?(?:\d+|\d{1,3}(?:,\d{3})+(?!\d)|(?=\.\d))(?:\.\d*)?(?:e[+-]?\d+)?$/i;
const NOT_FINITE = /^[+-]?(?:nan|inf|infinity)$/i;

/** Reads the metrics from the log of a custom check whose workers all exited with 0, and applies its thresholds. */
export async function judgeCustom(attempt: RunAttempt, log: string): Promise<AttemptOutcome> {
  const refusal = oversize(log);
  if (refusal) return badSetup("TooLarge", refusal.message);
  const measurements: Measurement[] = [];
  for (const metric of attempt.check.custom?.metrics ?? []) {
    const values = await valuesOf(metric, log);
    if (!Array.isArray(values)) return values;
    measurements.push(...statisticsOf(metric, values));
  }
  const gpuModels = attempt.run.status?.gpuModels ?? [];
  return judgeResult(attempt, { message: "The workload finished.", measurements, gpuModels });
}

async function valuesOf({ name, pattern }: Metric, log: string): Promise<number[] | AttemptOutcome> {
  const values: number[] = [];
  for await (const match of matchesIn(log, pattern)) {
    const text = match.trim();
    if (!NUMBER.test(text) && !NOT_FINITE.test(text)) {
      return badSetup("NoMeasurement", `The pattern of ${name} gave "${clip(text, 80)}", which is no number.`);
    }
    const value = Number(text.replaceAll(",", ""));
    // Silent data corruption often shows as a loss that turns to NaN.
    if (!Number.isFinite(value)) return suspect("NotFinite", `The workload reported ${clip(text, 80)} for ${name}.`);
    values.push(value);
  }
  return values.length > 0 ? values : badSetup("NoMeasurement", `No line of the log matches the pattern of ${name}.`);
}

function statisticsOf({ name: metric, unit }: Metric, values: readonly number[]): Measurement[] {
  const sorted = Float64Array.from(values).sort();
  const figures = {
    last: values.at(-1),
    lowest: sorted[0],
    peak: sorted.at(-1),
    median: median(sorted),
    average: sorted.reduce((sum, value) => sum + value / sorted.length, 0),
  };
  return CUSTOM_STATISTICS.map((statistic) => ({
    name: measurementName({ metric, statistic }),
    value: Number(figures[statistic]?.toPrecision(10)),
    unit,
  }));
}
