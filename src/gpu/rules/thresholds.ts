import type { Threshold } from "../../api/threshold.ts";

/** Returns the name, in a CheckRun's `status.measurements`, of the measurement that a threshold judges. */
export function measurementName({ metric, statistic, size }: Pick<Threshold, "metric" | "statistic" | "size">): string {
  return `${metric}.${size ?? statistic}`;
}

/** Returns the thresholds that apply to a run of this size on these GPU models. The run must meet all of them. */
export function thresholdsFor(
  thresholds: readonly Threshold[] = [],
  run: { readonly nodes: number; readonly gpuModels: readonly string[] },
): Threshold[] {
  const allAre = (model: string): boolean =>
    run.gpuModels.length > 0 && run.gpuModels.every((name) => wordsOf(name).includes(wordsOf(model)));
  return thresholds.filter(
    ({ gpuModel, minNodes = 1, maxNodes = Infinity }) =>
      run.nodes >= minNodes && run.nodes <= maxNodes && (gpuModel === undefined || allAre(gpuModel)),
  );
}

/** Normalises a model name to whole words, so that A10 does not match A100. Labels use dashes and logs use spaces. */
function wordsOf(name: string): string {
  return ` ${name} `.toLowerCase().replace(/[^a-z0-9]+/g, " ");
}
