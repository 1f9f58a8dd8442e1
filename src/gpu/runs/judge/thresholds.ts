import type { Measurement } from "../../../api/check-run.ts";
import type { Threshold } from "../../../api/threshold.ts";
import { plural } from "../../../base/text.ts";
import { measurementName, thresholdsFor } from "../../rules/thresholds.ts";
import { type AttemptOutcome, badSetup, suspect } from "../outcome.ts";
import type { RunAttempt } from "../workload/attempt.ts";

/** What a successful program measured. */
export interface ProgramResult {
  readonly message: string;
  readonly measurements: Measurement[];
  /** Why a measurement is absent, by its name. */
  readonly problems?: ReadonlyMap<string, string>;
  readonly gpuModels: string[];
}

/** Applies the fixed thresholds; one that cannot be judged is never met. The Certification compares with peers. */
export function judgeResult({ check, nodes }: RunAttempt, result: ProgramResult): AttemptOutcome {
  const { measurements, gpuModels, problems } = result;
  const measured = { measurements, gpuModels };
  const { thresholds = [] } = check;
  const run = { nodes: nodes.length, gpuModels };
  const applying = thresholdsFor(thresholds, run);

  const byModel = thresholds.filter(({ gpuModel }) => gpuModel).map((each) => ({ ...each, gpuModel: undefined }));
  if (gpuModels.length === 0 && thresholdsFor(byModel, run).length > 0) {
    const message = "A threshold names a GPU model, and not every node has the label nvidia.com/gpu.product.";
    return { ...badSetup("UnknownGpuModel", message), ...measured };
  }
  if (thresholds.length > 0 && applying.length === 0) {
    const subject = [plural(nodes.length, "node"), ...(gpuModels.length > 0 ? [gpuModels.join(" and ")] : [])];
    const message = `No threshold applies to a run on ${subject.join(" with ")}. Add one that does.`;
    return { ...badSetup("NoThreshold", message), ...measured };
  }

  const misses: string[] = [];
  for (const threshold of applying) {
    const name = measurementName(threshold);
    const measurement = measurements.find((each) => each.name === name);
    if (!measurement) {
      const message = `The threshold on ${name} cannot be judged: ${problems?.get(name) ?? "it was not measured"}.`;
      return { ...badSetup("NoMeasurement", message), ...measured };
    }
    misses.push(...missesOf(threshold, measurement));
  }
  if (misses.length > 0) return { ...suspect("ThresholdMissed", misses.join(" ")), ...measured };
  return { verdict: "Passed", reason: "Passed", message: result.message, ...measured };
}

function missesOf({ min = -Infinity, max = Infinity }: Threshold, { name, value, unit }: Measurement): string[] {
  const subject = `${name} is ${value}${unit ? ` ${unit}` : ""}`;
  if (value < min) return [`${subject}, below the minimum of ${min}.`];
  return value > max ? [`${subject}, above the maximum of ${max}.`] : [];
}
