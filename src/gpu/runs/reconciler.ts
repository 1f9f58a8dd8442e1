import { CheckRun, type CheckRunStatus, isFinished } from "../../api/check-run.ts";
import { messageOf } from "../../base/errors.ts";
import type { ControllerContext } from "../../kube/controller-context.ts";
import { EVENTS, JOBS } from "../../kube/resources.ts";
import { Evidence, type Finding, tooSlow } from "./evidence.ts";
import { spentJobs } from "./leftovers.ts";
import { PodLogs } from "./logs.ts";
import type { CachedRun, Observer } from "./observer.ts";
import { badSetup, type Outcome } from "./outcome.ts";
import { CreateRefused, OwnedObjects } from "./owned-objects.ts";
import type { Obstacle } from "./pending.ts";
import { runReporter } from "./reporter.ts";
import { StallWatch } from "./stall.ts";
import { concluded, disrupted, fitted, waiting } from "./status.ts";
import { nextStep, type Step } from "./step.ts";
import { Attempt, attemptOf } from "./workload/attempt.ts";
import { jobPart, supportsOf } from "./workload/attempt-objects.ts";

/** The watches lag behind what was read live. */
const CATCH_UP_MILLISECONDS = 1000;

type StepOf<Action> = Step & { readonly action: Action };

/** What a leader keeps in mind of one attempt. Losing it only makes a decision later. */
interface Memory {
  readonly attempt: string;
  readonly stall: StallWatch;
  readonly evidence: Evidence;
}

/** Carries out each run's next step. Nothing is deleted before the result that it holds is stored. */
export class RunReconciler {
  private readonly context: ControllerContext;
  private readonly observer: Observer;
  private readonly report: ReturnType<typeof runReporter>;
  private readonly memories = new Map<string, Memory>();
  private readonly logs: PodLogs;

  constructor(context: ControllerContext, observer: Observer) {
    this.context = context;
    this.observer = observer;
    this.logs = new PodLogs(context.client);
    this.report = runReporter(context, () => observer.stores.runs.list());
  }

  async reconcile(name: string): Promise<number | undefined> {
    const run = this.observer.stores.runs.get(name);
    if (run) await this.tidy(run);
    if (!run?.spec || run.metadata.deletionTimestamp) return void this.memories.delete(name);
    const attempt = new Attempt({ ...run, spec: run.spec });
    const step = nextStep(this.observer.cached(attempt.run));
    switch (step.action) {
      case "wait":
        return step.until - Date.now();
      case "record":
        return this.record(attempt, step.status);
      case "report":
        return this.record(attempt, waiting(run.status ?? {}, await this.explain(step.obstacle)));
      case "create":
        return this.create(attempt, step);
      case "listen":
        return this.listen(attempt, step);
      default:
        return this.end(attempt, step);
    }
  }

  private async create(attempt: Attempt, { roles, until }: StepOf<"create">): Promise<undefined> {
    const objects = this.objectsOf(attempt.run);
    try {
      for (const part of supportsOf(attempt)) await objects.ensure(part);
      for (const role of roles) this.observer.stores.jobs.remember(await objects.ensure(jobPart(attempt, role)));
    } catch (error) {
      if (error instanceof CreateRefused)
        return this.conclude(attempt, { outcome: badSetup(error.reason, error.message) });
      const outcome = badSetup("CreateFailed", `The run's objects could not be created: ${messageOf(error)}`);
      const { status = {} } = attempt.run;
      if (status.reason !== outcome.reason) await this.record(attempt, waiting(status, outcome));
      else if (Date.now() >= until) return this.conclude(attempt, { outcome });
      throw error;
    }
  }

  private async listen(attempt: Attempt, step: StepOf<"listen">): Promise<number | undefined> {
    const pattern = attempt.check.custom?.progressPattern;
    const heard = await this.memoryOf(attempt).stall.look(this.logs, step, pattern, Date.now()).catch(tooSlow);
    if (typeof heard === "number") return Math.min(heard, step.until) - Date.now();
    return heard === "stalled" ? this.end(attempt, step) : this.conclude(attempt, { outcome: heard });
  }

  /** The cache says that the attempt is over. The API server must agree, and what it says is judged. */
  private async end(cached: Attempt, expected: Step): Promise<number | undefined> {
    const observed = await this.observer.live(cached.run.metadata.name);
    if (!observed) return undefined;
    const { launchers, workers, pods } = observed;
    const attempt = new Attempt(observed.run);
    if (attempt.name !== cached.name) return CATCH_UP_MILLISECONDS;
    const { evidence } = this.memoryOf(attempt);
    const by = async (finding: Promise<Finding>): Promise<undefined> => this.conclude(attempt, await finding, pods);

    if (!Array.isArray(launchers)) {
      if (expected.action !== "time-out") throw launchers;
      return by(evidence.ofTimeout(attempt, [], workers));
    }
    const step = nextStep(observed);
    switch (step.action) {
      case "judge":
        return by(evidence.ofEnding(attempt, step.pod, pods));
      case "time-out":
        return by(evidence.ofTimeout(attempt, launchers, workers));
      case "give-up":
        return by(evidence.ofPod(attempt, await this.explain(step.obstacle), step.obstacle.pod));
      case "disrupted":
        return this.record(attempt, disrupted(attempt, step.message, Date.now()));
      case "listen":
        if (expected.action === "listen") return by(evidence.ofStall(attempt, step.pod, step.silence));
    }
    return CATCH_UP_MILLISECONDS;
  }

  /** Only a Job's Events say why it has no pods. */
  private async explain({ outcome, job }: Obstacle): Promise<Outcome> {
    if (!job) return outcome;
    const { client, namespace } = this.context;
    const fieldSelector = `involvedObject.uid=${job.metadata.uid},type=Warning`;
    const events = await client.list(EVENTS, { namespace, fieldSelector }).catch(() => []);
    return { ...outcome, message: `${outcome.message} ${events.at(-1)?.message ?? ""}` };
  }

  private conclude(
    attempt: Attempt,
    finding: Finding,
    pods = this.observer.objectsOf(attempt.run).pods,
  ): Promise<undefined> {
    return this.record(attempt, concluded(attempt, { ...finding, pods }, Date.now()));
  }

  private async record(attempt: Attempt, status: CheckRunStatus): Promise<undefined> {
    const stored = await this.context.client.replaceStatus(CheckRun, fitted(attempt.run, status));
    this.observer.stores.runs.remember(stored);
    this.report(attempt.run, stored);
    // No Job will lead `tidy` to what was made before a create failed.
    const hasNoJobs = !this.observer.objectsOf(stored).jobs.some((job) => attempt.has(job));
    if (isFinished(stored) && hasNoJobs && status.gpusPerNode) await this.removeSupports(attempt);
  }

  /** Jobs go last: while one stands, any leader sees that there is something to remove. */
  private async tidy(cached: CachedRun): Promise<void> {
    const { client } = this.context;
    const { jobs, pods } = this.observer.objectsOf(cached);
    const spent = spentJobs(cached, jobs, pods);
    const run = spent.length > 0 && (await client.get(CheckRun, cached.metadata));
    if (!run) return;
    for (const number of new Set(spent.map(attemptOf))) await this.removeSupports(new Attempt(run, number));
    for (const { metadata } of spent) await client.delete(JOBS, metadata);
  }

  private async removeSupports(attempt: Attempt): Promise<void> {
    const objects = this.objectsOf(attempt.run);
    await Promise.all(supportsOf(attempt).map((part) => objects.remove(part)));
  }

  private objectsOf(run: CheckRun): OwnedObjects {
    return new OwnedObjects(this.context.client, this.context.namespace, run);
  }

  private memoryOf({ name, run }: Attempt): Memory {
    const known = this.memories.get(run.metadata.name);
    if (known?.attempt === name) return known;
    const memory = { attempt: name, stall: new StallWatch(), evidence: new Evidence(this.logs) };
    this.memories.set(run.metadata.name, memory);
    return memory;
  }
}
