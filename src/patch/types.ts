import type { Tree } from "../base/tree.ts";
import type { StoredPatch } from "../project/patch-files.ts";

export type PatchFile = StoredPatch;

/** What happened to a patch on the new upstream. docs/merging.md defines each verdict. */
export type PatchVerdict = "applied" | "moved" | "merged" | "upstream" | "conflict";

export interface Carried {
  readonly verdict: Exclude<PatchVerdict, "conflict">;
  /** The new upstream with the patch applied. */
  readonly tree: Tree;
  /** Short notes for the user, such as an offset, a rename, or why a merge is worth a look. */
  readonly reasons: string[];
  /** The patch file's new content. It is set only when the file must change. */
  readonly rewritten?: Buffer;
  /** The prefix that was taken off the patch's paths. */
  readonly rerooted?: string;
}

export interface PatchConflict {
  readonly verdict: "conflict";
  /** A message that names the patch, file and hunk, and shows what was expected and what was found. */
  readonly message: string;
  /** The new upstream with the changes that could be carried, and conflict markers for the others. */
  readonly marked: Tree;
  /** The files that hold markers. */
  readonly paths: string[];
}

/**
 * The names of a merge's three sides in markers and messages. In an upgrade, `base` is the old upstream, `ours` is the
 * old upstream with the patch, and `theirs` is the new upstream.
 */
export interface SideLabels {
  readonly ours: string;
  readonly base: string;
  readonly theirs: string;
}
