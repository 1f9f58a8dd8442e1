import { join } from "node:path";
import { KubegraftError } from "../base/errors.ts";
import type { Notice } from "../base/notice.ts";
import { remember } from "../base/parallel.ts";
import { compareText } from "../base/text.ts";
import type { Release } from "../project/clusters.ts";
import { declaredNames, type Project } from "../project/project.ts";
import type { Changes } from "../project/transaction.ts";
import { listFolder } from "../system/files.ts";
import { AppError, appRunner } from "./app/process.ts";
import { Attempt, type Failure, type Scope } from "./attempt.ts";
import { Builder, type Trees } from "./builder.ts";
import { Drafter } from "./drafts.ts";
import type { GeneratedChoice } from "./generated/keep.ts";
import { RenderedCluster } from "./output/rendered-cluster.ts";
import { type ClusterResult, renderCluster } from "./render.ts";

export interface RenderRequest extends Trees {
  /** Default: all. */
  readonly packages?: readonly string[] | undefined;
  /** Packages that have failed already, and stay as they stand. */
  readonly held?: Iterable<string>;
  /** What the selected packages do when their generated values may no longer fit. Default: stop. */
  readonly generated?: GeneratedChoice | undefined;
  readonly finishHandovers?: boolean | undefined;
}

export interface RenderResult extends ClusterResult {
  /** By vendored package. None of their files are among the changes. */
  readonly failures: ReadonlyMap<string, KubegraftError>;
  readonly notices: readonly Notice[];
  /** Absent when no chart was rendered. */
  readonly helmVersion: string | undefined;
}

/** Works out what `rendered/` should hold. Writes nothing in the project, and uses no network. */
export async function renderPlatform(project: Project, request: RenderRequest = {}): Promise<RenderResult> {
  const renderer = new Renderer(project, request);
  const held = new Set(request.held);
  const failures = new Map<string, KubegraftError>();
  for (;;) {
    const pass = await renderer.pass(held).catch((error) => {
      if (error instanceof AppError && error.package !== undefined) return error;
      throw error;
    });
    if (pass instanceof AppError) return stoppedByApp(project, pass, held, failures);
    if (pass.failures.size === 0) return { ...pass, failures, helmVersion: renderer.helmVersion };
    for (const [name, error] of await blame(renderer, held, pass.failures)) {
      held.add(name);
      failures.set(name, error);
    }
  }
}

/** The app reads from a package that has failed. Nothing can move, and that package's own error is the one to fix. */
function stoppedByApp(
  project: Project,
  cause: AppError,
  held: ReadonlySet<string>,
  failures: ReadonlyMap<string, KubegraftError>,
): RenderResult {
  const error = new KubegraftError(
    "app-failed",
    `is held back, as the app reads from ${cause.package}, which is not rendered`,
    { place: cause.place },
  );
  const others = declaredNames(project)
    .filter((name) => !held.has(name))
    .map((name) => [name, error] as const);
  return {
    changes: new Map(),
    rendered: [],
    notices: [],
    helmVersion: undefined,
    failures: new Map([...failures, ...others]),
  };
}

/** A package that fails only with a dependency's new APIs is not at fault: the dependency is held back instead. */
async function blame(
  renderer: Renderer,
  held: ReadonlySet<string>,
  failures: ReadonlyMap<string, Failure>,
): Promise<[string, KubegraftError][]> {
  const certain = [...failures].filter(([, { suspects }]) => suspects.length === 0);
  if (certain.length > 0) return certain.map(([name, { error }]) => [name, error]);

  const [[name, { error, suspects }]] = [...failures] as [[string, Failure]];
  const otherFailures = [...failures.keys()].filter((other) => other !== name);
  for (const group of [...suspects.map((suspect) => [suspect]), suspects]) {
    const trial = await renderer.pass(new Set([...held, ...otherFailures, ...group]), name);
    if (trial.failures.has(name)) continue;
    const message = `its new APIs break ${name}: ${error.message}`;
    const hint = `Update or patch ${name} so that it renders with them.`;
    return group.map((culprit) => [
      culprit,
      new KubegraftError("breaks-dependent", message, { place: error.place, hint }),
    ]);
  }
  return [[name, error]];
}

export class Renderer {
  helmVersion: string | undefined;
  private readonly project: Project;
  private readonly request: RenderRequest;
  private readonly builder: Builder;
  private readonly standing = new Map<string, RenderedCluster>();

  constructor(project: Project, request: RenderRequest) {
    this.project = project;
    this.request = request;
    this.builder = new Builder(project, request);
  }

  async pass(
    held: ReadonlySet<string>,
    alsoSelected?: string,
  ): Promise<ClusterResult & { failures: Map<string, Failure>; notices: Notice[] }> {
    const attempts = this.attempts(held, alsoSelected);
    const failures = new Map<string, Failure>();
    const clusters: ClusterResult[] = [];
    for (const attempt of attempts) {
      const drafter = new Drafter(attempt);
      const result = await renderCluster(attempt, drafter);
      this.helmVersion ??= attempt.helmVersion;
      if (result) clusters.push(result);
      for (const [release, error] of [...attempt.failures].sort(([a], [b]) => compareText(a.name, b.name))) {
        const suspects = (await drafter.changedDependencies(release)).map(({ vendored }) => vendored);
        if (!failures.has(release.vendored))
          failures.set(release.vendored, { error: this.withCluster(error, release), suspects });
      }
    }
    return {
      failures,
      changes: new Map([...this.retiredClusters(), ...clusters.flatMap(({ changes }) => [...changes])]),
      rendered: clusters.flatMap(({ rendered }) => rendered),
      notices: attempts.flatMap(({ notices }) => notices),
    };
  }

  /** One for each cluster. */
  attempts(held: ReadonlySet<string>, alsoSelected?: string): Attempt[] {
    const { project, request } = this;
    const named = ({ name, vendored }: Release): boolean =>
      request.packages?.some((each) => each === name || each === vendored) ?? true;
    const scope: Scope = {
      project,
      held,
      finishHandovers: request.finishHandovers ?? false,
      everything: request.packages === undefined,
      isSelected: (release) => named(release) || release.vendored === alsoSelected,
      generated: (release) => (named(release) ? (request.generated ?? "stop") : "stop"),
      builder: this.builder,
      runApp: appRunner(project.root),
    };
    return project.clusters.map((cluster) => new Attempt(scope, cluster, this.standingOf(cluster.name)));
  }

  private standingOf(cluster: string): RenderedCluster {
    return remember(this.standing, cluster, () => new RenderedCluster(this.project.root, cluster));
  }

  private withCluster(error: KubegraftError, { cluster }: Release): KubegraftError {
    const where = `(cluster ${cluster})`;
    if (this.project.clusters.length > 1 && !error.message.startsWith(where))
      error.message = `${where} ${error.message}`;
    return error;
  }

  private retiredClusters(): Changes {
    const { root, clusters } = this.project;
    const retired = listFolder(join(root, "rendered"))
      .map(({ name }) => name)
      .filter((name) => !clusters.some((cluster) => cluster.name === name));
    const added = clusters.find(({ name }) => this.standingOf(name).packages.length === 0);
    const renamed = added && retired.find((name) => this.standingOf(name).holdsHistory);
    if (renamed) {
      throw new KubegraftError(
        "cluster-renamed",
        `cluster ${renamed} is gone and ${added.name} is new, so it would get new generated values, and its packages would count as not yet installed`,
        {
          hint: `If it is the same cluster, run \`git mv rendered/${renamed} rendered/${added.name}\`. If not, delete rendered/${renamed}.`,
        },
      );
    }
    if (this.request.packages) return new Map();
    const folders = retired.flatMap((name) => this.standingOf(name).folders);
    return new Map(folders.flatMap((folder) => [...folder.replaceWith(new Map())]));
  }
}
