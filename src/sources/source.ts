import type { Notify } from "../base/notice.ts";
import type { Tree } from "../base/tree.ts";
import type { Pin } from "../project/lock-schema.ts";
import type { ChartIndex } from "./helm-index.ts";

export interface SourceContext {
  /** The folder of `kubegraft.yaml`. */
  readonly root: string;
  readonly mirrors: Readonly<Record<string, string>>;
  readonly notify: Notify;
  /** Pass one empty map for a whole run, and each Helm repository's index is read only once. */
  readonly indexes?: Map<string, Promise<ChartIndex>>;
}

export interface FetchContext extends SourceContext {
  /** A folder that lasts until the package and its dependencies are fetched. */
  readonly scratch: string;
}

export interface FetchOptions {
  readonly mode: "newest" | "locked";
  /** Takes a version whose content changed upstream. */
  readonly acceptChanged?: boolean;
}

/** What stays the same from one version to the next. Pins with different identities are never compared. */
export type SourceIdentity = Pick<Pin, "origin" | "chart" | "path">;

/** What tells one version from the next. */
export type ResolvedVersion = Pick<Pin, "version" | "commit" | "manifest" | "archive">;

export interface SourceFiles {
  readonly tree: Tree;
  /** Reads another folder of the same archive, commit or disk, by its path from this one. */
  readonly readRelative?: (path: string) => Promise<SourceFiles>;
}

export interface Download extends SourceFiles {
  readonly resolved: ResolvedVersion;
  /** The release's version without its `tagPrefix`, where that differs. */
  readonly unprefixedVersion?: string | undefined;
  /** Whether the same version may give other files next time. */
  readonly moves: "never" | "freely" | "with-notice";
}

/** Written as a pin's `version` would be. */
export interface AvailableVersions {
  allowed?: string;
  newest?: string;
}

/** One configured place to get files from. Making one validates its settings and does no I/O. */
export interface Source {
  readonly identity: SourceIdentity;
  /** Whether the configured version, ref or digest still admits a locked release. */
  admits(locked: ResolvedVersion): boolean;
  /** Fetches exactly `locked`, or without it the newest that the settings allow. */
  fetch(locked: ResolvedVersion | undefined, context: FetchContext): Promise<Download>;
  versions(context: SourceContext): Promise<AvailableVersions>;
}
