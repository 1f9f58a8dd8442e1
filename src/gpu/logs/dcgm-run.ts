export type DcgmStatus = "pass" | "fail" | "warn" | "skip" | "unknown";

export interface DcgmResult {
  readonly status: DcgmStatus;
  /** Whether the result is about particular devices, which need not be GPUs, rather than the test as a whole. */
  readonly ofDevice: boolean;
  readonly gpus: readonly number[] | "all";
}

export interface DcgmWarning {
  text: string;
  /** Only the JSON output has a severity. */
  readonly severity?: number | undefined;
}

export interface DcgmTest {
  readonly name: string;
  readonly category: string;
  readonly results: DcgmResult[];
  readonly warnings: DcgmWarning[];
}

/** The parsed output of `dcgmi diag`, from a table or from JSON, before it is judged. */
export interface DcgmRun {
  version?: string | undefined;
  driver?: string | undefined;
  gpus?: number | undefined;
  readonly tests: DcgmTest[];
  /** Why the diagnostic as a whole did not run, or did not end. */
  error?: string | undefined;
  problem?: "truncated" | "malformed" | "too-large" | undefined;
}

const STATUSES: Record<string, DcgmStatus> = { pass: "pass", fail: "fail", warn: "warn", skip: "skip", "not ": "skip" };

export function statusOf(word: string): DcgmStatus {
  const known = /^(?:pass(?:ed)?|fail(?:ed)?|warn(?:ing)?|skip(?:ped)?|not run)$/i.test(word);
  return (known && STATUSES[word.slice(0, 4).toLowerCase()]) || "unknown";
}

export function numbersIn(text: string): number[] {
  return (text.slice(0, 400).match(/\d{1,9}/g) ?? []).map(Number);
}
