import { plural } from "../../base/text.ts";
import { tooLarge } from "./lines.ts";
import {
  FAULTS,
  remapPending,
  remapUncorrectable,
  remarksOn,
  retiredPages,
  total,
  uncorrectableErrors,
} from "./smi-health.ts";
import { MAX_FIELDS, readSmi, type SmiGpu, type SmiRun } from "./smi-text.ts";
import { type Judgement, noPass, pass, truncated, unknownFormat } from "./verdict.ts";

export interface SmiExpectations {
  readonly gpus?: number | undefined;
}

/** The judged report. Counts are summed over all GPUs, and a value that the log does not show is null. */
export interface SmiReport extends Judgement {
  readonly kind: "smi-q";
  readonly gpus: number | null;
  readonly product: string | null;
  readonly driver: string | null;
  readonly remapPending: boolean | null;
  readonly remapUncorrectable: number | null;
  readonly eccUncorrectableVolatile: number | null;
  readonly eccUncorrectableAggregate: number | null;
  readonly retiredPages: number | null;
  /** Every fault, gravest first; the first decides the verdict. */
  readonly faults: readonly string[];
  readonly warnings: readonly string[];
}

const MAX_LISTED = 64;

/** Judges the output of `nvidia-smi -q`. */
export function judgeSmi(text: string, expected: SmiExpectations = {}): SmiReport {
  const run = readSmi(text);
  const { gpus } = run;
  const faults = [...runFaults(run, expected), ...gpuFaults(gpus)];
  const product = gpus.flatMap(({ fields }) => fields).find(({ key }) => key === "Product Name")?.value ?? null;
  const pending = gpus.map(remapPending).filter((known) => known !== null);
  const healthy = pass(`${plural(run.attached ?? 0, product ? `${product} GPU` : "GPU")} showed no fault`);
  return {
    kind: "smi-q",
    ...(faults[0] ?? unfinished(run) ?? healthy),
    gpus: run.attached ?? null,
    product,
    driver: run.driver ?? null,
    remapPending: pending.length > 0 ? pending.includes(true) : null,
    remapUncorrectable: total(gpus.map(remapUncorrectable)),
    eccUncorrectableVolatile: total(gpus.map((gpu) => uncorrectableErrors(gpu, "Volatile"))),
    eccUncorrectableAggregate: total(gpus.map((gpu) => uncorrectableErrors(gpu, "Aggregate"))),
    retiredPages: total(gpus.map(retiredPages)),
    faults: faults.slice(0, MAX_LISTED).map(({ message }) => message),
    warnings: gpus.flatMap((gpu) => remarksOn(gpu).map((remark) => `${nameOf(gpu)} ${remark}.`)).slice(0, MAX_LISTED),
  };
}

function nameOf({ address }: SmiGpu): string {
  return address ? `GPU ${address}` : "A GPU";
}

function runFaults({ lost, noDevices, corruptInforom, attached }: SmiRun, { gpus }: SmiExpectations): Judgement[] {
  const faults: Judgement[] = [];
  if (lost) faults.push(noPass("fail", "gpu-lost", "hardware", `A GPU is lost to the driver: ${lost}`));
  // A container that was given no GPU prints the same as a node that lost them all.
  if (noDevices) faults.push(noPass("fail", "gpu-lost", "unknown", "nvidia-smi found no GPU"));
  if (corruptInforom) faults.push(noPass("fail", "gpu-error", "hardware", `A GPU is damaged: ${corruptInforom}`));
  if (gpus !== undefined && attached !== undefined && attached !== gpus) {
    const message = `Expected ${plural(gpus, "GPU")}, but the driver sees ${attached}`;
    faults.push(noPass("fail", "gpu-count", attached < gpus ? "hardware" : "setup", message));
  }
  return faults;
}

function gpuFaults(gpus: readonly SmiGpu[]): Judgement[] {
  return FAULTS.flatMap((find) =>
    gpus.flatMap((gpu) => {
      const fault = find(gpu);
      return fault ? noPass("fail", fault.cause, fault.blame, `${nameOf(gpu)} ${fault.text}`) : [];
    }),
  );
}

function unfinished(run: SmiRun): Judgement | undefined {
  if (run.tooLarge) return tooLarge(`${MAX_FIELDS} fields`);
  if (run.toolError) return noPass("error", "tool-error", "setup", `nvidia-smi did not run: ${run.toolError}`);
  const described = run.gpus.filter(({ address }) => address !== undefined);
  if (run.attached === undefined)
    return described.length > 0 || run.driver || run.gpus.some(hasEccCounters)
      ? truncated("The log lacks the report's count of attached GPUs")
      : unknownFormat("The log has no report in the form that nvidia-smi -q prints");
  if (run.attached === 0) return noPass("fail", "gpu-lost", "unknown", "nvidia-smi found no GPU");
  if (described.length !== run.attached)
    return truncated(`The log describes ${described.length} of ${plural(run.attached, "attached GPU")}`);

  // A full report of a GPU runs from its name to its processes. With `-d`, all GPUs at least have the same fields.
  const length = described[0]?.fields.length ?? 0;
  const short = described.find((gpu) =>
    has(gpu, "Product Name") ? !has(gpu, "Processes") && !has(gpu, "Process ID") : gpu.fields.length < length,
  );
  if (short) return truncated(`The report of ${nameOf(short)} ends early`);
  if (described.every((gpu) => has(gpu, "Product Name") || hasEccCounters(gpu))) return undefined;
  return noPass("invalid", "nothing-tested", "setup", "The report has no ECC counters; run nvidia-smi -q without -d");
}

function has({ fields }: SmiGpu, key: string): boolean {
  return fields.some((field) => field.key === key);
}

function hasEccCounters({ fields }: SmiGpu): boolean {
  return fields.some(({ counters }) => counters === "Aggregate");
}
