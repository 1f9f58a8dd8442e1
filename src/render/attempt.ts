import { asUserError, type KubegraftError } from "../base/errors.ts";
import { about, type Notice, type Notify } from "../base/notice.ts";
import { identityOf, type KubeObject } from "../objects/object.ts";
import type { Cluster, Release } from "../project/clusters.ts";
import type { Project } from "../project/project.ts";
import type { AppRunner } from "./app/process.ts";
import type { Builder } from "./builder.ts";
import { type FirstRender, firstRenderOf } from "./first-render.ts";
import type { TrackedObject } from "./generated/fields.ts";
import type { GeneratedChoice } from "./generated/keep.ts";
import { fileNameOf } from "./output/file-names.ts";
import type { RenderedCluster } from "./output/rendered-cluster.ts";
import type { RenderedPackage } from "./output/rendered-package.ts";

/** What one render asks for. Packages are named as they are vendored. */
export interface Scope {
  readonly project: Project;
  /** Whether the engines have synced every hand-over, so that what is left of those can go. */
  readonly finishHandovers: boolean;
  /** Whether the user asked for every package, so that those no longer declared go away. */
  readonly everything: boolean;
  readonly isSelected: (release: Release) => boolean;
  /** Packages that stay as they stand. */
  readonly held: ReadonlySet<string>;
  readonly builder: Builder;
  readonly generated: (release: Release) => GeneratedChoice;
  readonly runApp: AppRunner;
}

/** A package on its way through the render. The probe goes the same way, to show at the end what was generated. */
export interface Draft {
  readonly release: Release;
  readonly objects: readonly KubeObject[];
  readonly probe: readonly KubeObject[] | undefined;
  /** Where the vendored objects of this kind and name came from. */
  readonly originsOf?: (object: KubeObject) => string[];
  /** A new version is an upgrade, even where it gives the same objects. */
  readonly chartVersion?: string | undefined;
  /** Of what the chart gives at an install, if it tests `.Release.IsUpgrade`. */
  readonly chartDigest?: string | undefined;
  /** False for a package that is loaded only for the app to read. */
  readonly written: boolean;
}

export interface Failure {
  readonly error: KubegraftError;
  /** Dependencies whose APIs changed in this render, and may be the cause. */
  readonly suspects: readonly string[];
}

/** One try at rendering a cluster. If any package fails, the caller holds it back and tries again. */
export class Attempt {
  readonly scope: Scope;
  readonly cluster: Cluster;
  readonly standing: RenderedCluster;
  readonly notices: Notice[] = [];
  readonly failures = new Map<Release, KubegraftError>();
  /** Set once a chart is rendered. */
  helmVersion: string | undefined;
  private left: RenderedPackage[] | undefined;

  constructor(scope: Scope, cluster: Cluster, standing: RenderedCluster) {
    this.scope = scope;
    this.cluster = cluster;
    this.standing = standing;
  }

  readonly notify: Notify = (notice) => void this.notices.push(notice);

  /**
   * What stands of a package's generated values, for these objects to take over. Nothing when they are to be replaced.
   */
  committed(release: Release, fresh: readonly TrackedObject[]): TrackedObject[] {
    if (this.scope.generated(release) === "regenerate") return [];
    const own = this.standing.package(release.name);
    const files = new Set(
      fresh.filter(({ generated }) => generated.length > 0).map(({ object }) => fileNameOf(object, release.namespace)),
    );
    if (own.exists || files.size === 0) return [...own.generated, ...own.named(files)];
    // A package that was renamed finds them under its old name.
    const identities = new Set(fresh.map(({ object }) => identityOf(object)));
    const generated = this.undeclared.flatMap((each) => each.generated);
    return generated.filter(({ object }) => identities.has(identityOf(object)));
  }

  /** The package as it was last rendered, under its own name or under the one that it had before a rename. */
  formerSelf(release: Release, objects: readonly KubeObject[]): RenderedPackage | undefined {
    const own = this.standing.package(release.name);
    if (own.exists) return own;
    const placeOf = ({ kind, metadata }: KubeObject): string =>
      [kind, metadata.namespace ?? release.namespace, metadata.name].join("/");
    const places = new Set(objects.map(placeOf));
    return this.undeclared.find(({ prunable }) => prunable.some(({ object }) => places.has(placeOf(object))));
  }

  /** What a package that now gives these objects and digests must record as its first render. */
  firstRender(release: Release, objects: readonly KubeObject[], now: FirstRender): Promise<FirstRender> {
    const earlier = this.formerSelf(release, objects)?.firstRender ?? (release.takeOver ? {} : undefined);
    return firstRenderOf(this.scope.project.root, now, earlier);
  }

  private get undeclared(): RenderedPackage[] {
    this.left ??= this.standing.packages.filter(
      ({ name }) => !this.cluster.releases.some((each) => each.name === name),
    );
    return this.left;
  }

  /** Does one package's step. A failure is recorded against that package, and gives `undefined`. */
  async for<T>(release: Release, step: (notify: Notify) => T | Promise<T>): Promise<T | undefined> {
    try {
      return await step(about(release.name, this.notify));
    } catch (error) {
      this.failures.set(release, asUserError(error));
      return undefined;
    }
  }
}
