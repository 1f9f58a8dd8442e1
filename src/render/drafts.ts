import { apiVersionsOf, type CustomKind, customKinds } from "../objects/crds.ts";
import type { Release } from "../project/clusters.ts";
import { asUserError } from "../project/errors.ts";
import type { Notify } from "../project/notice.ts";
import { remember } from "../project/parallel.ts";
import { abbreviate } from "../project/text.ts";
import type { Tree } from "../project/tree.ts";
import { Attempt, type Draft } from "./attempt.ts";
import type { Loaded } from "./load.ts";
import { clusterScopes, type Scopes } from "./scope.ts";
import { shapeObjects } from "./shape.ts";

interface Load extends Loaded {
  readonly tree: Tree;
  readonly written: boolean;
}

/** Loads a cluster's packages side by side, each as soon as the APIs of its dependencies are known. */
export class Drafter {
  private readonly attempt: Attempt;
  private readonly releases: ReadonlyMap<string, Release>;
  private readonly loads = new Map<string, Promise<Load | undefined>>();
  private readonly kinds = new Map<string, Promise<CustomKind[]>>();

  constructor(attempt: Attempt) {
    this.attempt = attempt;
    this.releases = new Map(attempt.cluster.releases.map((release) => [release.name, release]));
  }

  /** The vendored packages to render, with their object patches applied. */
  async draft(): Promise<{ drafts: Draft[]; scopes: Scopes }> {
    const { attempt } = this;
    const { project } = attempt.scope;
    const provided = new Map(
      await Promise.all([...this.releases.keys()].map(async (name) => [name, await this.kindsOf(name)] as const)),
    );
    const scopes = clusterScopes([...provided.values()].flat(), project.config.scopes);
    const providedApis = [...provided].map(([name, kinds]) => [name, apiVersionsOf(kinds)] as const);

    const drafts: Draft[] = [];
    for (const release of this.releases.values()) {
      const load = await this.load(release);
      if (load === undefined) continue;
      await this.step(release, load.written, (notify) => {
        load.notices.forEach(notify);
        for (const [other, apis] of providedApis) {
          const unseen = other === release.name ? [] : apis.filter((api) => load.testedApis?.includes(api));
          if (unseen.length === 0) continue;
          notify({
            level: "warning",
            message: `the chart tests for ${abbreviate(unseen)} and cannot see it; add ${other} to its dependsOn`,
          });
        }
        const objects = shapeObjects(project.root, release, load.tree, load.objects, scopes, notify);
        const probe = load.probe && shapeObjects(project.root, release, load.tree, load.probe, scopes, () => {});
        drafts.push({ release, objects, probe, written: load.written });
      });
    }
    return { drafts, scopes };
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

  /** A package that is loaded only for the app to read is not the user's concern now: if it fails, it is frozen. */
  private async step<T>(
    release: Release,
    written: boolean,
    work: (notify: Notify) => T | Promise<T>,
  ): Promise<T | undefined> {
    const { scope, cluster, standing } = this.attempt;
    return (written ? this.attempt : new Attempt(scope, cluster, standing)).for(release, work);
  }

  private load(release: Release): Promise<Load | undefined> {
    const { scope, standing } = this.attempt;
    return remember(this.loads, release.name, async () => {
      if (scope.held.has(release.vendored)) return undefined;
      const written =
        scope.isSelected(release) ||
        (standing.package(release.name).exists && (await this.changedDependencies(release)).length > 0);
      if (!written && !scope.project.hasApp) return undefined;
      const apis = apiVersionsOf((await Promise.all(release.dependsOn.map((name) => this.kindsOf(name)))).flat());
      return this.step(release, written, async () => ({ ...(await scope.load(release, apis)), written }));
    });
  }

  /** The kinds that a package will have in the cluster after this render. Own charts are not known yet. */
  private kindsOf(name: string): Promise<CustomKind[]> {
    return remember(this.kinds, name, async () => {
      const release = this.releases.get(name);
      if (release === undefined) return [];
      const load = await this.load(release);
      if (!load?.written) return this.attempt.standing.package(name).kinds;
      if (customKinds(load.objects).length === 0) return [];
      try {
        // A patch may drop a CRD or a version.
        return customKinds(
          shapeObjects(this.attempt.scope.project.root, release, load.tree, load.objects, new Map(), () => {}),
        );
      } catch (error) {
        // `draft` meets the same error with the right scopes, and records it.
        asUserError(error);
        return customKinds(load.objects);
      }
    });
  }
}
