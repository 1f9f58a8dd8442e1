import { describeDuration, millisecondsOf } from "../../base/duration.ts";
import type { Pod } from "../../kube/resources.ts";
import { oversize } from "../logs/lines.ts";
import { podToRead, recordOf, tailOf } from "./failure-log.ts";
import { judgeEnding, needsLog } from "./judge/ending.ts";
import type { PodLogs } from "./logs.ts";
import { type AttemptOutcome, badSetup, type OutcomeWithLog, suspect } from "./outcome.ts";
import { occursIn, PatternTooSlow } from "./patterns.ts";
import { hasSucceeded, leadOf } from "./pods.ts";
import type { RunAttempt } from "./workload/attempt.ts";

/** How long to retry a log that cannot be opened, unless `timeoutPerJob` is shorter. */
const PATIENCE_MILLISECONDS = 60_000;

/**
 * Reads the logs that decide how one attempt ended. While a log is unreadable its methods throw, so that the queue
 * retries them. Once their patience runs out they go on without the log.
 */
export class AttemptEvidence {
  private unreadableSince: number | undefined;

  constructor(private readonly logs: PodLogs) {}

  async ofEnding(attempt: RunAttempt, pod: Pod, pods: readonly Pod[]): Promise<OutcomeWithLog> {
    const failed = !hasSucceeded(pod);
    const judge = async (log?: string): Promise<{ outcome: AttemptOutcome; tail?: string }> => ({
      outcome: await judgeEnding(attempt, { pod, pods, log }).catch(tooSlow),
      ...(log !== undefined && !oversize(log) && { tail: tailOf(log) }),
    });
    const scan = (): ReturnType<typeof judge> => this.logs.scan(pod, judge);
    const judged = failed || needsLog(attempt) ? await this.patiently(attempt, scan) : undefined;
    const { outcome, tail } = judged ?? (await judge());
    if (outcome.verdict === "Passed") return { outcome };
    const restart = failed && outcome.verdict === "Suspect" && (await this.hasCheckpoint(attempt, pods));
    const record = recordOf(pod, outcome.reason, tail ?? (await this.endOf(attempt, pod)));
    return { outcome: { ...outcome, restart }, record };
  }

  async ofTimeout(attempt: RunAttempt, launchers: readonly Pod[], workers: readonly Pod[]): Promise<OutcomeWithLog> {
    const outcome = suspect("Timeout", `The check did not finish in ${attempt.check.timeoutPerJob}.`);
    return this.ofPod(attempt, { ...outcome, retry: true }, podToRead(attempt, launchers, workers));
  }

  async ofStall(attempt: RunAttempt, pod: Pod, silence: number): Promise<OutcomeWithLog> {
    const outcome = suspect("Stalled", `The log showed no progress for ${describeDuration(silence)}.`);
    return this.ofPod(attempt, { ...outcome, retry: true, restart: await this.hasCheckpoint(attempt, [pod]) }, pod);
  }

  async ofPod(attempt: RunAttempt, outcome: AttemptOutcome, pod: Pod | undefined): Promise<OutcomeWithLog> {
    return { outcome, record: pod && recordOf(pod, outcome.reason, await this.endOf(attempt, pod)) };
  }

  private async hasCheckpoint(attempt: RunAttempt, pods: readonly Pod[]): Promise<boolean> {
    const { checkpoint } = attempt.check.custom ?? {};
    if (checkpoint?.pattern === undefined || attempt.run.status?.restartCount) return checkpoint !== undefined;
    const { pattern } = checkpoint;
    const lead = leadOf(attempt, pods);
    const seen = lead && (await this.patiently(attempt, () => this.logs.scan(lead, (log) => occursIn(log, pattern))));
    return seen ?? false;
  }

  private endOf(attempt: RunAttempt, pod: Pod): Promise<string | undefined> {
    return this.patiently(attempt, () => this.logs.end(pod));
  }

  private async patiently<T>({ check }: RunAttempt, read: () => Promise<T>): Promise<T | undefined> {
    try {
      return await read();
    } catch (error) {
      this.unreadableSince ??= Date.now();
      const patience = Math.min(PATIENCE_MILLISECONDS, millisecondsOf(check.timeoutPerJob));
      if (Date.now() < this.unreadableSince + patience) throw error;
      return undefined;
    }
  }
}

export function tooSlow(error: unknown): AttemptOutcome {
  if (error instanceof PatternTooSlow) return badSetup("InvalidPattern", error.message);
  throw error;
}
