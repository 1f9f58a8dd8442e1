import type { Tree } from "../base/tree.ts";

export interface PatchFile {
  /** Such as `startupProbe.diff`. */
  readonly name: string;
  /** Such as `patches/grafana-operator/startupProbe.diff`, for messages. */
  readonly place: string;
  readonly data: Buffer;
}

export type Verdict = "applied" | "moved" | "merged" | "upstream" | "conflict";

export interface Carried {
  readonly verdict: Exclude<Verdict, "conflict">;
  /** The new side with the patch. */
  readonly tree: Tree;
  /** Short notes: an offset, a rename, why a merge is worth a look, what shrank. */
  readonly reasons: string[];
  /** The patch file's new content, only when it must change. */
  readonly rewritten?: Buffer;
  /** The prefix that was taken off the patch's paths. */
  readonly rerooted?: string;
}

export interface Conflict {
  readonly verdict: "conflict";
  /** Names the patch, file and hunk, and shows what was expected and what was found. */
  readonly message: string;
  /** The new side with all that could be carried, and conflict markers in the rest. */
  readonly marked: Tree;
  /** The files that hold markers. */
  readonly paths: string[];
}

/** What conflict markers and messages call the three sides. `theirs` plays upstream's part. */
export interface SideLabels {
  readonly ours: string;
  readonly base: string;
  readonly theirs: string;
}
