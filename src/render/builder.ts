import { availableParallelism } from "node:os";
import { join } from "node:path";
import { asUserError, KubegraftError } from "../base/errors.ts";
import type { Notice, Notify } from "../base/notice.ts";
import { limiter, remember } from "../base/parallel.ts";
import type { Tree } from "../base/tree.ts";
import { customKinds } from "../objects/crds.ts";
import type { Release } from "../project/clusters.ts";
import { vendorFolder } from "../project/layout.ts";
import type { Project } from "../project/project.ts";
import { fingerprint } from "../system/cache.ts";
import { bytesIn, isPlainFolder, readTree } from "../system/files.ts";
import type { Attempt, Draft } from "./attempt.ts";
import { type Facts, findReceipt, settingsDigest } from "./cache.ts";
import { PAST } from "./first-render.ts";
import { type Loaded, loadPackage } from "./load/load.ts";
import { originsIn } from "./load/manifests.ts";
import type { Input } from "./load/programs.ts";
import { loadRuntime, runtimeLibraries } from "./load/runtime.ts";
import { type Finished, finishPackage } from "./output/object-files.ts";
import { shapeObjects } from "./patch.ts";
import { clusterScopes, Placer, type Scopes } from "./scope.ts";

/** A package, taken as far as it can go without the others. */
export interface Build {
  /** Absent when it did not even load. */
  readonly facts: Facts | undefined;
  /** A draft where an app has yet to edit it. */
  readonly result: Finished | Omit<Draft, "written"> | KubegraftError;
}

export interface Trees {
  /** To render in place of those in `vendor/`. */
  readonly trees?: ReadonlyMap<string, Tree>;
  /** The fingerprints of trees in `vendor/` that the caller has just read. It saves reading those that did not change. */
  readonly fingerprints?: ReadonlyMap<string, string>;
  /** Reads a folder of `vendor/`, for a caller that wants to see it too. */
  readonly read?: (name: string) => Tree;
}

/** Enough to keep the cores busy. Only so many packages are in memory with all of their objects. */
const inTurn = limiter(availableParallelism() + 2);

/** Remembers what it has built, so that another pass costs little. */
export class Builder {
  private readonly project: Project;
  private readonly candidates: ReadonlyMap<string, Tree>;
  private readonly fingerprints: Map<string, string>;
  private readonly read: (name: string) => Tree;
  private readonly builds = new Map<string, Promise<Build>>();

  constructor(project: Project, { trees = new Map(), fingerprints = new Map(), read }: Trees) {
    this.project = project;
    this.candidates = trees;
    this.fingerprints = new Map([...fingerprints].filter(([name]) => !trees.has(name)));
    this.read = read ?? ((name) => readTree(join(project.root, vendorFolder(name))));
  }

  /** Without `scopes`, those of other packages' kinds are guessed, and the caller must check the placements. */
  build(attempt: Attempt, release: Release, apis: readonly string[], scopes?: Scopes): Promise<Build> {
    const key = JSON.stringify([release.cluster, release.name, apis, scopes && [...scopes]]);
    return remember(this.builds, key, async () => {
      try {
        const reused = scopes === undefined && (await this.reuse(attempt, release, apis));
        if (reused) return reused;
        // Large packages go first: one that came last would keep all other cores waiting.
        const size = bytesIn(join(this.project.root, vendorFolder(release.vendored)));
        return await inTurn(() => this.render(attempt, release, apis, scopes), size);
      } catch (error) {
        return { facts: undefined, result: asUserError(error) };
      }
    });
  }

  private async reuse(attempt: Attempt, release: Release, apis: readonly string[]): Promise<Build | undefined> {
    const standing = attempt.standing.package(release.name);
    if (this.project.hasApp || attempt.scope.generated(release) === "regenerate" || !standing.exists) return undefined;
    const source = release.runtime
      ? runtimeLibraries()
      : remember(this.fingerprints, release.vendored, () => fingerprint(this.treeOf(release.vendored)));
    const inputs = source + settingsDigest(this.project, release, apis);
    const receipt = await findReceipt(this.project, inputs, standing.folder.fingerprint);
    if (receipt === undefined) return undefined;
    const { facts, paths, encrypts } = receipt;
    const files = standing.objectFiles(paths);
    const { firstRender } = standing;
    return { facts, result: { files, encrypts, firstRender, origin: { inputs, facts, reused: true } } };
  }

  private async render(attempt: Attempt, release: Release, apis: readonly string[], scopes?: Scopes): Promise<Build> {
    const { project } = this;
    const settings = settingsDigest(project, release, apis);
    const input = release.runtime ? { tree: new Map(), folder: "" } : this.inputOf(release.vendored);
    const loaded = await (release.runtime ? loadRuntime(release.runtime) : this.load(attempt, release, input, apis));

    const notices: Notice[] = [...loaded.notices];
    const notify: Notify = (notice) => void notices.push(notice);
    let kinds = customKinds(loaded.objects);
    const placer = new Placer(scopes ?? clusterScopes(kinds, project.config.scopes));
    const { testedApis = [], program } = loaded;
    // A copy, as the strings of a parsed object are slices that would keep all of helm's output in memory.
    const facts = (): Facts => structuredClone({ kinds, testedApis, placements: placer.placements, notices, program });
    try {
      const objects = shapeObjects(project.root, release, input.tree, loaded.objects, placer, notify);
      const probe = loaded.probe && shapeObjects(project.root, release, input.tree, loaded.probe, placer, () => {});
      // A patch may drop a CRD or a version.
      kinds = customKinds(objects);
      const { chartVersion, chartDigest } = loaded;
      const draft = { release, objects, probe, originsOf: originsIn(loaded), chartVersion, chartDigest };
      if (project.hasApp) return { facts: facts(), result: draft };

      const finished = await finishPackage(attempt, draft, notify);
      // No receipt can vouch for a file that was edited while we read it.
      if (settings !== settingsDigest(project, release, apis)) return { facts: facts(), result: finished };
      const inputs = (release.runtime ? runtimeLibraries() : fingerprint(input.tree)) + settings;
      return { facts: facts(), result: { ...finished, origin: { inputs, facts: facts(), reused: false } } };
    } catch (error) {
      return { facts: facts(), result: asUserError(error) };
    }
  }

  /** A chart renders its upgrade once it gives something other than at its first render. */
  private async load(attempt: Attempt, release: Release, input: Input, apis: readonly string[]): Promise<Loaded> {
    const installed = await loadPackage(this.project, release, input, apis);
    if (installed.chartDigest === undefined) return installed;
    const { chart } = await attempt.firstRender(release, installed.objects, { chart: installed.chartDigest });
    return chart === PAST ? loadPackage(this.project, release, input, apis, installed) : installed;
  }

  private inputOf(name: string): Input {
    const [tree, folder] = [this.treeOf(name), vendorFolder(name)];
    const onDisk = join(this.project.root, folder);
    return { tree, folder, onDisk: !this.candidates.has(name) && isPlainFolder(onDisk) ? onDisk : undefined };
  }

  private treeOf(name: string): Tree {
    const candidate = this.candidates.get(name);
    if (candidate) return candidate;
    const tree = this.read(name);
    if (tree.size > 0) return tree;
    const hint = `Run \`kubegraft update ${name}\`.`;
    throw new KubegraftError("not-vendored", `${vendorFolder(name)} is missing`, { hint });
  }
}
