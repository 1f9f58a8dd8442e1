import { logLines } from "./lines.ts";
import { type Blame, type Judgement, noPass } from "./verdict.ts";

const MAX_REPORTING_HOSTS = 64;

const TEST_ERROR = /(?<![\w.-])(?:([\w.-]+): )?Test (CUDA failure|HIP failure|NCCL failure|timeout)(.*)/;
const CRASH =
  /Test failure \S+:\d|exited on signal|Segmentation fault|Bus error|core dumped|exited with non-zero status|BAD TERMINATION|MPI_ABORT was invoked|srun: error: \S+ tasks? \d|An error occurred in MPI_|has lost communication with a remote daemon/;
/** Signs that the program never started. They also appear, harmlessly, while a launcher waits for its workers. */
const LAUNCH_ERROR =
  /not enough slots|Could not resolve hostname|Permission denied|Host key verification failed|ssh: connect to host|worker unreachable|unable to reliably start|unable to (?:launch|find) the specified|not allowed to run as root|attempt to run as root|All nodes which are allocated|unable to open the hostfile|command not found|: not found$|executable file not found|error while loading shared libraries|symbol lookup error|exec format error|execve\(\): |_perf\w*: No such file|Invalid number of GPUs|Incompatible NCCL versions|USAGE: \S+_perf|invalid sizes? (?:specified )?for '/;

/** Faults of the image or the run's settings, which no change of node cures. */
const RUN_SETUP =
  /no kernel image|stub library|invalid usage|invalid device ordinal|Duplicate GPU detected|Failed to open libnvidia-ml|no socket interface found|(?:creating|extend|allocate) (?:shared memory|\/dev\/shm)/i;
/** Faults of one node's software. In a group, only a retest can tell whose. */
const NODE_SETUP =
  /busy or unavailable|system not yet initialized|driver version is insufficient|unsupported display driver|forward compatibility|out of memory/i;
const NODE_HARDWARE = /uncorrectable (?:ECC|NVLink) error/i;

/** The first error line of each kind in a log. */
export interface NcclFailures {
  testError?: { host: string | undefined; kind: string; detail: string };
  warning?: string;
  crash?: string;
  launchError?: string;
  /** A host that reports an error may be the victim of another. */
  readonly reportingHosts: Set<string>;
}

export function readFailures(text: string): NcclFailures {
  const found: NcclFailures = { reportingHosts: new Set() };
  for (const line of logLines(text)) {
    const error = line.includes("Test ") ? TEST_ERROR.exec(line) : null;
    const warning = line.indexOf("NCCL WARN ");
    if (error) {
      // In the middle of a row, the host's name follows the root with no space between.
      const host = error[1]?.replace(/^-1/, "");
      const rest = error[3] ?? "";
      found.testError ??= { host, kind: error[2] ?? "", detail: (/'(.*)'/.exec(rest)?.[1] ?? rest).trim() };
      if (host && found.reportingHosts.size < MAX_REPORTING_HOSTS) found.reportingHosts.add(host);
    } else if (warning >= 0) {
      // The last warning before the error tends to be its reason; earlier ones were survived.
      if (!found.testError) found.warning = line.slice(warning + "NCCL WARN ".length);
    } else if (CRASH.test(line)) found.crash ??= line.trim();
    else if (!line.includes("NCCL INFO") && LAUNCH_ERROR.test(line)) found.launchError ??= line.trim();
  }
  return found;
}

/** Judges an error that the test program itself reported. */
export function judgeTestError({ testError, warning }: NcclFailures, inGroup: boolean): Judgement | undefined {
  if (!testError) return undefined;
  const { host = "A rank", kind, detail } = testError;
  if (kind === "timeout") return noPass("fail", "timeout", "unknown", `${host} gave up waiting for the collective`);

  const library = kind.replace(" failure", "");
  const error = detail.replace(/ \(run with NCCL_DEBUG=\w+ for details\)/, "").replace(/ \/$/, "");
  const reason = library === "NCCL" && warning && !error.includes(warning) ? `${error}, after "${warning}"` : error;
  const cause = library === "NCCL" ? "nccl-error" : "cuda-error";
  // "invalid argument" is a set-up fault only from NCCL. From CUDA, it can follow a fault of the node.
  const blame = library === "NCCL" && error.startsWith("invalid argument") ? "setup" : blameFor(reason, inGroup);
  return noPass("fail", cause, blame, `${library} failed on ${testError.host ?? "a rank"}: ${reason}`);
}

function blameFor(reason: string, inGroup: boolean): Blame {
  if (RUN_SETUP.test(reason)) return "setup";
  if (inGroup) return "unknown";
  if (NODE_HARDWARE.test(reason)) return "hardware";
  return NODE_SETUP.test(reason) ? "setup" : "unknown";
}
