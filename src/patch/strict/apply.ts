import { meter } from "../../base/limits.ts";
import { nearest } from "../../base/text.ts";
import type { Tree, TreeFile } from "../../base/tree.ts";
import { applyDelta } from "../format/binary.ts";
import { type FileChange, hasBlobId, newSide, oldSide, pathOf } from "../format/model.ts";
import { expectedAndFound, markConflict, showable } from "../markers.ts";
import { joinLines, type Lines, sameLines, splitLines, withoutEnd } from "../text/lines.ts";
import type { Labels } from "../types.ts";
import { applyHunks, type Site, type Step } from "./hunks.ts";
import type { Trust } from "./place.ts";

export type FileStep = Step & { readonly path: string };

export interface Application {
  /** It holds conflict markers where a step failed. */
  readonly tree: Tree;
  readonly steps: readonly FileStep[];
}

interface Outcome {
  readonly data: Buffer | undefined;
  readonly steps: readonly Step[];
}

/** Each looks at every path, and a report shows only the first conflicts. */
const MOST_SUGGESTIONS = 5;
const EMPTY = Buffer.alloc(0);
const APPLIED: Step = { kind: "applied" };
const PRESENT: Step = { kind: "present" };

/** Applies a patch's sections in turn, with no knowledge of an older version. */
export function applyChanges(
  changes: readonly FileChange[],
  original: Tree,
  trust: Trust,
  labels: Labels,
): Application {
  const tree = new Map(original);
  const steps: FileStep[] = [];
  const countBytes = meter("patchedBytes", labels.ours);
  let suggestions = MOST_SUGGESTIONS;
  const similarTo = (path: string): string | undefined =>
    suggestions-- > 0 ? nearest(path, tree.keys(), 1)[0] : undefined;
  for (const change of changes) {
    const { source, copy } = change;
    const path = pathOf(change);
    // git copies a file as it was before the patch.
    const file = source === undefined ? undefined : (copy ? original : tree).get(source);
    const occupant = path === source ? undefined : tree.get(path);
    const outcome = changeFile(change, file, occupant, similarTo, trust, labels);
    countBytes(outcome.data?.length ?? 0);

    const wasExecutable = (occupant ?? file)?.executable ?? false;
    const executable = change.executable ?? wasExecutable;
    const isRename = source !== undefined && source !== path && !copy;
    if (isRename || executable !== wasExecutable) steps.push({ ...APPLIED, path });
    else if (outcome.steps.length === 0) steps.push({ ...(source === path ? PRESENT : APPLIED), path });
    for (const step of outcome.steps) steps.push({ ...step, path });

    if (isRename) tree.delete(source);
    if (outcome.data) tree.set(path, { data: outcome.data, executable });
    else tree.delete(path);
  }
  return { tree, steps };
}

export function appliedWhole({ steps }: Application): boolean {
  return steps.every(({ kind }) => kind === "applied");
}

/** Where the hunks went that applied to a file, in the patch's order. */
export function sitesIn({ steps }: Application, path: string): (Site & { hunk: number | undefined })[] {
  return steps.flatMap((step) =>
    step.path === path && step.kind === "applied" && step.site ? { ...step.site, hunk: step.hunk } : [],
  );
}

/** `file` is what the change reads, and `occupant` another file that stands where it writes. */
function changeFile(
  change: FileChange,
  file: TreeFile | undefined,
  occupant: TreeFile | undefined,
  similarTo: (path: string) => string | undefined,
  trust: Trust,
  labels: Labels,
): Outcome {
  const expected = change.hunks.flatMap(oldSide);
  const wanted = change.hunks.flatMap(newSide);
  const fail = (problem: string, found: TreeFile | undefined, ours: Lines = wanted): Outcome => {
    const theirs = showable(found?.data);
    const shown = expectedAndFound(expected, theirs, 0);
    return {
      data: joinLines(markConflict({ ours, base: expected, theirs }, labels)),
      steps: [{ kind: "failed", problem: `${problem}\n${shown}`, ...(change.hunks.length > 0 && { hunk: 1 }) }],
    };
  };

  // Some tools mark a new file only by its hunk, `@@ -0,0`.
  const isNew = change.source === undefined || (change.hunks[0]?.start === 0 && expected.length === 0);
  if (!file && !isNew) {
    const similar = similarTo(change.source ?? "");
    return fail(`does not fit: ${change.source} does not exist${similar ? ` (nearest: ${similar})` : ""}`, undefined);
  }

  const data = file?.data ?? EMPTY;
  const isProven = hasBlobId(data, change.sourceId);
  if (change.target === undefined) {
    const isWhole =
      isProven || (!change.binary && sameLines(splitLines(data).map(withoutEnd), expected.map(withoutEnd)));
    return isWhole ? { data: undefined, steps: [APPLIED] } : fail("deletes a file that has other content", file);
  }

  let outcome: Outcome;
  if (!change.binary) {
    const { lines, steps } = applyHunks(change.hunks, splitLines(data), isProven ? "proven" : trust, labels);
    outcome = { data: joinLines(lines), steps };
  } else if (file && hasBlobId(data, change.targetId)) {
    outcome = { data, steps: [PRESENT] };
  } else {
    const result = change.binary.kind === "literal" ? change.binary.data : applyDelta(data, change.binary.data);
    if (!result || (file && !isProven))
      return fail("changes a binary file that has other content", file, showable(result));
    outcome = { data: result, steps: [APPLIED] };
  }

  if (!occupant) return file ? outcome : { ...outcome, steps: [APPLIED] };
  if (outcome.data?.equals(occupant.data)) return { data: occupant.data, steps: [PRESENT] };
  return fail("creates a file that already exists with other content", occupant, showable(outcome.data));
}
