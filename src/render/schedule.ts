// Decides when each package goes through the stages. Packages run side by side to keep the cores busy, and each is
// finished as early as it can be, so that few are in memory with all of their objects.

import { availableParallelism } from "node:os";
import { isDeepStrictEqual } from "node:util";
import { asUserError, KubegraftError } from "../base/errors.ts";
import type { Notice } from "../base/notice.ts";
import { limiter, remember } from "../base/parallel.ts";
import { track } from "../base/progress.ts";
import { abbreviate } from "../base/text.ts";
import { apiVersionsOf, type CustomKind } from "../objects/crds.ts";
import type { Release } from "../project/clusters.ts";
import type { AppResult } from "./app/run.ts";
import type { RenderCache } from "./cache.ts";
import { isWritten, jobFor } from "./job.ts";
import type { Draft, Facts, Failure, Finished, Input, PackageJob, Pass } from "./model.ts";
import { ScopesFound, stopOn } from "./retry.ts";
import { agreesWith, clusterScopes, guessWarnings, type Placement, type Scopes } from "./scope.ts";

type DraftStages = (job: PackageJob, input: Input) => Promise<Draft>;
type FinishStages = (job: PackageJob, draft: Draft) => Promise<Finished>;

export interface Untouched {
  readonly finished: ReadonlyMap<PackageJob, Finished>;
  /** The scopes of the kinds that the cluster's vendored packages define. */
  readonly scopes: Scopes;
  readonly notices: readonly Notice[];
}

const inTurn = limiter(availableParallelism() + 2);

export class Schedule {
  private readonly pass: Pass;
  private readonly cache: RenderCache;
  private readonly draftStages: DraftStages;
  private readonly jobs = new Map<Release, Promise<PackageJob>>();
  private readonly drafts = new Map<PackageJob, Promise<Draft | KubegraftError>>();
  private readonly facts = new Map<PackageJob, Promise<Facts | KubegraftError>>();
  private readonly placements: Placement[] = [];

  constructor(pass: Pass, cache: RenderCache, draftStages: DraftStages) {
    this.pass = pass;
    this.cache = cache;
    this.draftStages = draftStages;
  }

  /** Resolves once the kinds of the package's dependencies are known. */
  jobOf(release: Release): Promise<PackageJob> {
    return remember(this.jobs, release, async () => {
      const dependencies = this.pass.cluster.releases.filter(({ name }) => release.dependsOn.includes(name));
      const kinds = await Promise.all(dependencies.map(async (each) => [each, await this.kindsOf(each)] as const));
      return jobFor(this.pass, release, new Map(kinds));
    });
  }

  /** Drafts the package at once, without waiting for its turn. A failure is returned, not thrown. */
  draftOf(job: PackageJob): Promise<Draft | KubegraftError> {
    return remember(this.drafts, job, async () => {
      const draft = await this.cache.draft(job, this.draftStages).catch(asUserError);
      if (!(draft instanceof KubegraftError)) this.placements.push(...draft.facts.placements);
      return draft;
    });
  }

  /** Drafts every package that this pass writes, and finishes those that the app does not take hold of. */
  async finishUntouched(app: Promise<AppResult>, finishStages: FinishStages): Promise<Untouched> {
    const { project, cluster, foundScopes } = this.pass;
    // If the app fails, nothing is finished. Its error is left to the caller, as a package's own error comes first.
    const isUntouched = app.then(
      ({ charts }) =>
        ({ release }: PackageJob) =>
          !charts.some(({ name }) => name === release.name),
      () => () => false,
    );
    const [jobs, finished, failures] = [[] as PackageJob[], new Map<PackageJob, Finished>(), [] as Failure[]];
    const complete = async (release: Release): Promise<void> => {
      const job = await this.jobOf(release);
      if (!isWritten(this.pass, job)) return;
      jobs.push(job);
      try {
        orThrow(await this.factsOf(job));
        if (!(await isUntouched)(job)) return;
        finished.set(job, await this.cache.finish(job, async () => finishStages(job, orThrow(await this.take(job)))));
      } catch (error) {
        failures.push({ job, error: asUserError(error) });
      }
    };
    await Promise.all([isUntouched, ...cluster.releases.map((each) => track("rendering", each.name, complete(each)))]);

    const kinds = new Map<string, readonly CustomKind[]>();
    for (const release of cluster.releases) kinds.set(release.name, await this.kindsOf(release));
    const scopes = clusterScopes([...kinds.values()].flat(), project.config.scopes);
    // A package that failed left no placements, and a wrong guess may be why it failed.
    const mayBeWrong = !agreesWith(scopes, this.placements) || (failures.length > 0 && scopes.size > 0);
    if (mayBeWrong && !foundScopes.some((each) => isDeepStrictEqual(each, scopes))) throw new ScopesFound(scopes);
    stopOn(failures);

    const notices: Notice[] = [];
    for (const job of jobs) {
      const { missedApis = [], placements } = orThrow(await this.factsOf(job));
      const found = [...missedApiWarnings(job.release.name, missedApis, kinds), ...guessWarnings(scopes, placements)];
      notices.push(...found.map((notice) => ({ ...notice, package: job.release.name })));
    }
    return { finished, scopes, notices };
  }

  /** The kinds that a package has in the cluster after this render. */
  private async kindsOf(release: Release): Promise<readonly CustomKind[]> {
    const job = await this.jobOf(release);
    const facts = isWritten(this.pass, job) ? await this.factsOf(job) : undefined;
    return facts === undefined || facts instanceof KubegraftError ? job.previous.kinds : facts.kinds;
  }

  private factsOf(job: PackageJob): Promise<Facts | KubegraftError> {
    const find = async (): Promise<Facts> => {
      const known = await this.cache.find(job);
      if (known) this.placements.push(...known.facts.placements);
      // Large packages go first, because one that came last would keep the other cores waiting.
      return (known ?? orThrow(await inTurn(() => this.draftOf(job), this.cache.vendor.sizeOf(job.release)))).facts;
    };
    return remember(this.facts, job, () => find().catch(asUserError));
  }

  /** Hands over a draft for the last time, so that its objects can leave memory. */
  private take(job: PackageJob): Promise<Draft | KubegraftError> {
    return this.draftOf(job).finally(() => this.drafts.delete(job));
  }
}

function orThrow<T>(result: T | KubegraftError): T {
  if (result instanceof KubegraftError) throw result;
  return result;
}

/** Warns of each package that has an API which the chart tested for and could not see. */
function missedApiWarnings(
  name: string,
  missed: readonly string[],
  kinds: ReadonlyMap<string, readonly CustomKind[]>,
): Notice[] {
  if (missed.length === 0) return [];
  return [...kinds].flatMap(([other, provided]): Notice[] => {
    const unseen = missed.filter((api) => apiVersionsOf(provided).includes(api));
    const message = `the chart tests for ${abbreviate(unseen)} and cannot see it; add ${other} to its dependsOn`;
    return other === name || unseen.length === 0 ? [] : [{ level: "warning", message }];
  });
}
