// What the Flux and Argo CD writers are given, and what they give back.

import { posix } from "node:path";
import type { Fields, KubeObject } from "../objects/object.ts";
import type { Cluster, Release } from "../project/clusters.ts";
import type { Config } from "../project/config/schema.ts";
import { clusterFolder } from "../project/layout.ts";
import type { SyncGraph } from "./graph.ts";
import type { Unit } from "./units.ts";

export interface PlannedPackage {
  readonly release: Release;
  /** In the order that they sync. Their objects are outlines. */
  readonly units: readonly Unit[];
  readonly dependsOn: readonly string[];
  /** A digest of the files of these objects. */
  revisionOf(objects: readonly KubeObject[]): string;
}

export interface SyncPlan {
  readonly config: Config;
  readonly cluster: Cluster;
  readonly repoPath: string;
  /** In name order. */
  readonly packages: ReadonlyMap<string, PlannedPackage>;
  readonly graph: SyncGraph;
}

/** A folder of `overlays/`, which adds to the packages' files what only one engine may see. */
export interface Overlay {
  /** The fields of its kustomization.yaml. The files below are added to `resources`. */
  readonly kustomization?: Fields & { resources?: string[] };
  /** By file name. */
  readonly objects?: Readonly<Record<string, readonly KubeObject[]>>;
  /** Objects whose files are copied from their packages. */
  readonly copies?: readonly KubeObject[];
}

/** All that one engine needs to sync a cluster. */
export interface Wiring {
  /** By file name in `root/`: what the user applies by hand. */
  readonly root: Readonly<Record<string, Fields>>;
  /** What the root applies. */
  readonly objects: readonly KubeObject[];
  /** The overlays that the root applies too. */
  readonly includes?: readonly string[];
  readonly overlays: ReadonlyMap<string, Overlay>;
}

/** From the top of the repository. */
export function pathIn({ repoPath, cluster }: SyncPlan, ...below: string[]): string {
  return posix.join(repoPath, clusterFolder(cluster.name), ...below);
}

export function objectsOf(units: readonly Unit[]): KubeObject[] {
  return units.flatMap(({ objects }) => objects);
}
