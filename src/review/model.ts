import type { KubeObject, Value } from "../objects/object.ts";
import type { Phrase } from "./phrase.ts";
import type { Risk } from "./risks/catalogue.ts";

export interface Both<T> {
  readonly before: T;
  readonly after: T;
}

/** An object, and where one side has it. */
export interface Placed {
  readonly object: KubeObject;
  /** A Kustomization or Application counts with the package that it syncs, and all other wiring with the root. */
  readonly package: string;
  /** Its file's folder in the project. */
  readonly folder: string;
  /** Its folder in its package. An object outside `packages/` has none. */
  readonly part: string | undefined;
  readonly unit: string;
  /** Whether kubegraft wrote it to tell an engine how to sync. */
  readonly isWiring: boolean;
}

/** One identity on the two sides. At least one has it. */
export interface Pair extends Both<Placed | undefined> {
  /** `after`, or `before` where it is removed. */
  readonly latest: Placed;
}

/** What differs in one cluster. */
export interface ClusterDiff {
  readonly name: string;
  readonly pairs: readonly Pair[];
  /** Each side's objects from the files that differ, and those unchanged ones that are needed to judge them. */
  readonly known: Both<readonly Placed[]>;
  /** The Flux Kustomizations and Argo CD Applications among those. */
  readonly units: Both<readonly KubeObject[]>;
  /** Whether one of the units at HEAD has a stand-in for an object, and so leaves it to its next owner. */
  hasStandIn(unit: KubeObject, object: KubeObject): boolean;
}

export interface Field {
  readonly path: string;
  readonly change: "added" | "removed" | "changed" | "reordered";
  readonly before?: Value | undefined;
  readonly after?: Value | undefined;
  /** A Secret's, so it has no `before` and `after`. */
  readonly hidden?: true;
  /** Shown in place of the values. Each line starts with `+`, `-`, a space or `@@`. */
  readonly lines?: readonly string[];
}

export interface SchemaChange {
  readonly version: string;
  /** As in a resource: `spec.ports[].name`. */
  readonly path: string;
  readonly change: "added" | "removed" | "tightened" | "loosened" | "changed" | "reworded";
  readonly detail?: Phrase;
  /** A shorter `detail`, for among the risks. */
  readonly gist?: Phrase | undefined;
}

export interface Change {
  readonly clusters: readonly string[];
  readonly package: string;
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace: string | undefined;
  readonly name: string;
  /** `moved` is to another sync unit, with or without changed fields. */
  readonly change: "added" | "removed" | "changed" | "moved";
  readonly unit: string;
  readonly previousUnit?: string | undefined;
  readonly risks: readonly Risk[];
  readonly fields: readonly Field[];
  /** Label, version, checksum and revision churn. */
  readonly folded: readonly Field[];
  readonly schema: readonly SchemaChange[];
}

export type Cause = "upstream" | "patch" | "values" | "settings" | "app" | "helm";

export interface PatchChange {
  readonly name: string;
  /** A `rebased` patch adds and removes the same lines as before. */
  readonly change: "added" | "changed" | "rebased" | "retired";
}

/** How what a package is rendered from differs. */
export interface Provenance {
  readonly from: string | undefined;
  readonly to: string | undefined;
  readonly causes: readonly Cause[];
  readonly patches: readonly PatchChange[];
  /** The values files and the paths of the inline values that changed. Never the values, which may be secret. */
  readonly values: readonly string[];
  readonly settings: readonly string[];
}

export interface ImageChange {
  readonly repository: string;
  /** Where an image of this name came from, if that was another place. */
  readonly previousRepository?: string;
  /** Tags or digests. A side that does not use the image has none. */
  readonly from: string | undefined;
  readonly to: string | undefined;
}

export interface PackageSummary extends Provenance {
  readonly name: string;
  readonly clusters: readonly string[];
  readonly objects: Readonly<Record<Change["change"], number>>;
  readonly images: readonly ImageChange[];
  readonly rbac: readonly Phrase[];
  readonly crds: readonly Phrase[];
}

export interface Review {
  readonly base: string;
  readonly head: string;
  /** All that either side renders, changed or not. */
  readonly clusters: readonly string[];
  /** Whether both sides have a configuration and a lock, without which a package may have causes that are not seen. */
  readonly knowsInputs: boolean;
  readonly packages: readonly PackageSummary[];
  readonly changes: readonly Change[];
}
