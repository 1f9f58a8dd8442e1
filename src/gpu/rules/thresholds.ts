import type { Threshold } from "../../api/threshold.ts";

/** The entry of a CheckRun's `status.measurements` that a threshold judges. */
export function measurementName({ metric, statistic, size }: Pick<Threshold, "metric" | "statistic" | "size">): string {
  return `${metric}.${size ?? statistic}`;
}

/** All that apply must hold. */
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

/** Labels join words with dashes and logs with spaces. Whole words keep A10 from matching A100. */
function wordsOf(name: string): string {
  return ` ${name} `.toLowerCase().replace(/[^a-z0-9]+/g, " ");
}
