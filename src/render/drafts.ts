import { isDeepStrictEqual } from "node:util";
import { KubegraftError } from "../base/errors.ts";
import { about, type Notice } from "../base/notice.ts";
import { remember } from "../base/parallel.ts";
import { track } from "../base/progress.ts";
import { abbreviate } from "../base/text.ts";
import { apiVersionsOf, type CustomKind } from "../objects/crds.ts";
import type { Release } from "../project/clusters.ts";
import type { Attempt, Draft } from "./attempt.ts";
import type { Build } from "./builder.ts";
import type { Finished } from "./output/object-files.ts";
import { agreesWith, clusterScopes, guessWarnings, type Scopes } from "./scope.ts";

interface Started extends Build {
  readonly apis: readonly string[];
  readonly written: boolean;
}

export interface Drafted {
  /** With an app, every package waits here for its edits. */
  readonly drafts: Draft[];
  readonly finished: Map<Release, Finished>;
  readonly scopes: Scopes;
}

/** Builds a cluster's packages side by side, each as soon as the APIs of its dependencies are known. */
export class Drafter {
  private readonly attempt: Attempt;
  private readonly releases: ReadonlyMap<string, Release>;
  private readonly started = new Map<string, Promise<Started | undefined>>();
  /** The real scopes, for the packages that had other kinds under guessed ones. */
  private readonly corrected = new Map<string, Scopes>();

  constructor(attempt: Attempt) {
    this.attempt = attempt;
    this.releases = new Map(attempt.cluster.releases.map((release) => [release.name, release]));
  }

  async draft(): Promise<Drafted> {
    const { attempt } = this;
    const provided = await Promise.all(
      [...this.releases.keys()].map(async (name) => ({
        name,
        kinds: await track("rendering", name, this.kindsOf(name)),
      })),
    );
    const allKinds = provided.flatMap(({ kinds }) => kinds);
    const scopes = clusterScopes(allKinds, attempt.scope.project.config.scopes);
    const providers = new Map<string, string[]>();
    for (const { name, kinds } of provided)
      for (const api of apiVersionsOf(kinds)) remember(providers, api, () => []).push(name);

    const drafted: Drafted = { drafts: [], finished: new Map(), scopes };
    const corrections = this.corrected.size;
    const builds = await Promise.all([...this.releases.values()].map((release) => this.withScopes(release, scopes)));
    if (this.corrected.size > corrections) {
      // Their dependents saw the wrong APIs.
      this.started.clear();
      return this.draft();
    }
    for (const { release, facts, result, written } of builds.flat()) {
      // A package that is loaded only for the app to read is not the user's concern now: if it fails, it is frozen.
      if (facts && written) {
        const unseen = unseenApiWarnings(release.name, facts.testedApis, providers);
        const notices = [...facts.notices, ...unseen, ...guessWarnings(scopes, facts.placements)];
        notices.forEach(about(release.name, attempt.notify));
        if (facts.program?.name === "helm") attempt.helmVersion = facts.program.version;
      }
      if (result instanceof KubegraftError) {
        if (written) attempt.failures.set(release, result);
      } else if ("files" in result) drafted.finished.set(release, result);
      else drafted.drafts.push({ ...result, written });
    }
    return drafted;
  }

  /** The dependencies of a package that now give other APIs than they last rendered. */
  async changedDependencies(release: Release): Promise<Release[]> {
    const changed: Release[] = [];
    for (const dependency of release.dependsOn.flatMap((name) => this.releases.get(name) ?? [])) {
      const before = apiVersionsOf(this.attempt.standing.package(dependency.name).kinds);
      if (apiVersionsOf(await this.kindsOf(dependency.name)).join() !== before.join()) changed.push(dependency);
    }
    return changed;
  }

  /** A package is built before all kinds are known, and again in the rare case that it guessed a scope wrongly. */
  private async withScopes(release: Release, scopes: Scopes): Promise<(Started & { release: Release })[]> {
    const first = await this.start(release);
    if (first === undefined) return [];
    if (agreesWith(scopes, first.facts?.placements ?? [])) return [{ ...first, release }];
    const { builder } = this.attempt.scope;
    const again = await track("rendering", release.name, builder.build(this.attempt, release, first.apis, scopes));
    if (!isDeepStrictEqual(again.facts?.kinds, first.facts?.kinds)) this.corrected.set(release.name, scopes);
    return [{ ...first, ...again, release }];
  }

  private start(release: Release): Promise<Started | undefined> {
    const { scope, standing } = this.attempt;
    return remember(this.started, release.name, async () => {
      if (scope.held.has(release.vendored)) return undefined;
      const written =
        scope.isSelected(release) ||
        (standing.package(release.name).exists && (await this.changedDependencies(release)).length > 0);
      if (!written && !scope.project.hasApp) return undefined;
      const apis = apiVersionsOf((await Promise.all(release.dependsOn.map((name) => this.kindsOf(name)))).flat());
      const build = await scope.builder.build(this.attempt, release, apis, this.corrected.get(release.name));
      return { ...build, apis, written };
    });
  }

  /** The kinds that a package will have in the cluster after this render. Own charts are not known yet. */
  private async kindsOf(name: string): Promise<readonly CustomKind[]> {
    const release = this.releases.get(name);
    if (release === undefined) return [];
    const started = await this.start(release);
    return started?.written && started.facts ? started.facts.kinds : this.attempt.standing.package(name).kinds;
  }
}

function unseenApiWarnings(
  name: string,
  tested: readonly string[],
  providers: ReadonlyMap<string, string[]>,
): Notice[] {
  const others = new Set(tested.flatMap((api) => providers.get(api) ?? []).filter((other) => other !== name));
  return [...others].sort().map((other) => {
    const unseen = tested.filter((api) => providers.get(api)?.includes(other));
    const message = `the chart tests for ${abbreviate(unseen)} and cannot see it; add ${other} to its dependsOn`;
    return { level: "warning", message };
  });
}
