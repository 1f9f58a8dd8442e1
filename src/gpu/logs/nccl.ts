import { plural } from "../../base/text.ts";
import { findJson, JSON_LIMIT } from "./json.ts";
import { tooLarge } from "./lines.ts";
import { judgeTestError, type NcclFailures, readFailures } from "./nccl-failures.ts";
import { figuresOf, type NcclFigures } from "./nccl-figures.ts";
import { NCCL_JSON, readNcclJson } from "./nccl-json.ts";
import { emptyRun, MAX_ENTRIES, type NcclRun } from "./nccl-run.ts";
import { readNcclText } from "./nccl-text.ts";
import { formatSize } from "./sizes.ts";
import { type Judgement, type LogCause, noPass, pass, truncated, unknownFormat } from "./verdict.ts";

export interface NcclExpectations {
  readonly ranks?: number | undefined;
  readonly hosts?: number | undefined;
  /** The collective as nccl-tests names its programs, such as `all_reduce`, `all_gather` or `alltoall`. */
  readonly collective?: string | undefined;
}

export interface NcclReport extends Judgement, NcclFigures {
  readonly kind: "nccl";
  /** Hosts that printed an error. They may be the victims of another. */
  readonly reportingHosts: readonly string[];
}

/** Judges the output of one nccl-tests or rccl-tests run, with whatever its launcher printed. */
export function judgeNccl(text: string, expected: NcclExpectations = {}): NcclReport {
  const { run, unreadable } = readRun(text);
  const failures = readFailures(text);
  const figures = figuresOf(run);
  const judgement =
    unreadable ??
    wrongValues(run) ??
    judgeTestError(failures, (expected.hosts ?? figures.hosts.length) > 1) ??
    otherFailure(run, failures) ??
    independentRuns(run) ??
    unfinished(run, figures) ??
    unexpected(figures, expected) ??
    success(figures);
  return { kind: "nccl", ...judgement, reportingHosts: [...failures.reportingHosts], ...figures };
}

function readRun(text: string): { run: NcclRun; unreadable?: Judgement } {
  const unreadable = (judgement: Judgement) => ({ run: emptyRun(), unreadable: judgement });
  const run = readNcclText(text);
  if (Math.max(run.rows.length, run.devices.length, run.footers.length) > MAX_ENTRIES)
    return unreadable(tooLarge(`${MAX_ENTRIES} rows or ranks`));
  if (run.columns || run.rows.length > 0 || !NCCL_JSON.test(text)) return { run };

  const { documents, problem } = findJson(text, NCCL_JSON);
  if (problem === "too-large") return unreadable(tooLarge(JSON_LIMIT));
  if (problem === "truncated") return { run };
  const json = problem ? undefined : readNcclJson(documents);
  if (json) return { run: json };
  return unreadable(unknownFormat("The JSON is not in the shape that nccl-tests writes"));
}

function wrongValues({ rows, footers }: NcclRun): Judgement | undefined {
  const row = rows.find(({ outOfPlace, inPlace }) => outOfPlace.wrong || inPlace.wrong);
  if (!row && footers.every(({ ok, outOfBounds }) => ok && outOfBounds === 0)) return undefined;
  const where = row ? `, first at ${formatSize(row.sizeBytes)}` : "";
  return noPass("fail", "wrong-values", "unknown", `The collective returned wrong values${where}`);
}

function otherFailure(run: NcclRun, { crash, launchError }: NcclFailures): Judgement | undefined {
  if (run.belowOwnMinimum)
    return noPass("fail", "low-bandwidth", "unknown", "The average bus bandwidth is below NCCL_TESTS_MIN_BW");
  const measuring = run.columns !== undefined || run.rows.length > 0;
  if (launchError && !measuring && run.devices.length === 0)
    return noPass("fail", "launcher-error", "setup", `The test did not start: ${launchError}`);
  if (!crash) return undefined;
  return measuring || run.headers > 0
    ? noPass("fail", "crashed", "unknown", `A process of the test died: ${crash}`)
    : noPass("fail", "launcher-error", "unknown", `The launcher gave up before the test began: ${crash}`);
}

function independentRuns({ headers, footers, devices }: NcclRun): Judgement | undefined {
  const ranks = new Set(devices.map(({ rank }) => rank));
  if (headers <= 1 && footers.length <= 1 && ranks.size === devices.length) return undefined;
  return invalid(
    "independent-runs",
    "The log holds several separate runs, as when a program built without MPI runs alone on each host",
  );
}

function unfinished(run: NcclRun, { largestSizeBytes }: NcclFigures): Judgement | undefined {
  if (run.footers.length === 0 || !run.concluded) {
    const last = run.rows.at(-1);
    const place = last ? `after the row for ${formatSize(last.sizeBytes)}` : "before the first result";
    return truncated(`The log ends ${place}, with no summary: the test hung, was killed, or its log was cut`);
  }
  if (run.largestBegun > (largestSizeBytes ?? 0))
    return truncated(`The row for ${formatSize(run.largestBegun)} has no complete result`);
  return largestSizeBytes ? undefined : invalid("no-measurement", "The test ended with no result that moved any data");
}

function unexpected(figures: NcclFigures, { ranks, hosts, collective }: NcclExpectations): Judgement | undefined {
  if (ranks !== undefined && figures.ranks !== ranks)
    return invalid("wrong-ranks", `Expected ${plural(ranks, "rank")}, but the log lists ${figures.ranks ?? "none"}`);
  if (hosts !== undefined && figures.hosts.length !== hosts)
    return invalid("wrong-hosts", `Expected ${plural(hosts, "host")}, but the log lists ${figures.hosts.length}`);
  if (collective !== undefined && figures.collective !== null && figures.collective !== collective)
    return invalid("wrong-collective", `Expected ${collective}, but the log is of ${figures.collective}`);
  return undefined;
}

function success({ collective, ranks, largestSizeBytes, busbwOutOfPlaceAtLargest }: NcclFigures): Judgement {
  const subject = `The ${collective ?? "collective"} test finished${ranks ? ` on ${plural(ranks, "rank")}` : ""}`;
  if (ranks === 1 && !busbwOutOfPlaceAtLargest) return pass(`${subject}, which has no bus bandwidth to measure`);
  return pass(
    `${subject}, with ${busbwOutOfPlaceAtLargest} GB/s of bus bandwidth at ${formatSize(largestSizeBytes ?? 0)}`,
  );
}

function invalid(cause: LogCause, message: string): Judgement {
  return noPass("invalid", cause, "setup", message);
}
