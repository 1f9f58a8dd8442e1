import { changedPaths, type Tree } from "../base/tree.ts";
import { type Hunk, type HunkLine, PACKAGE_RELATIVE } from "./format/model.ts";
import { type NamedFile, writeSection } from "./format/write.ts";
import { findRenames } from "./renames.ts";
import { couldSeemPrefixed } from "./root.ts";
import { fitsOnlyWhereStated } from "./strict/place.ts";
import { diffLines } from "./text/diff.ts";
import { isBinary, joinLines, type Lines, splitLines } from "./text/lines.ts";
import type { LineEdit } from "./text/match.ts";
import { LineIndex } from "./text/search.ts";

const USUAL_CONTEXT = 3;
const MANY_EDITS = 64;

/** Creates a patch in git's format, with package-relative paths, that turns `before` into exactly `after`. */
export function createPatch(before: Tree, after: Tree, preamble: string | Buffer = ""): Buffer {
  const named = (tree: Tree, path: string): NamedFile | undefined => {
    const file = tree.get(path);
    return file && { ...file, path };
  };
  const renames = findRenames(before, after);
  const arrivals = new Set(renames.values());
  const paths = changedPaths(before, after).filter((path) => !arrivals.has(path));
  const sections = paths.map((path) => {
    const [old, fresh] = [named(before, path), named(after, renames.get(path) ?? path)];
    const isText = [old, fresh].every((file) => !file || !isBinary(file.data));
    const linesOf = (file: NamedFile | undefined): Lines => (file ? splitLines(file.data) : []);
    return writeSection(old, fresh, isText ? hunksBetween(linesOf(old), linesOf(fresh)) : []);
  });

  const prose = Buffer.from(preamble).toString("latin1");
  const needsRoot = paths.every((path) => !before.has(path)) && couldSeemPrefixed(paths, before);
  return joinLines([
    prose === "" || prose.endsWith("\n") ? prose : `${prose}\n`,
    needsRoot ? `${PACKAGE_RELATIVE}\n` : "",
    ...sections,
  ]);
}

/** Builds hunks that each fit only one place. Context grows until they do, and hunks that then touch are joined. */
function hunksBetween(before: Lines, after: Lines): Hunk[] {
  const edits = diffLines(before, after);
  const index = new LineIndex(before);
  const gapAbove = (edit: number): number =>
    (edits[edit]?.start ?? Number.POSITIVE_INFINITY) - (edits[edit - 1]?.end ?? Number.NEGATIVE_INFINITY);

  // A hunk holds the edits from `first` to `last`, with `context` lines around them.
  const done: { first: number; last: number; context: number; hunk: Hunk }[] = [];
  for (let next = 0; next < edits.length; next = (done.at(-1)?.last ?? next) + 1) {
    let [first, last, context] = [next, next, USUAL_CONTEXT];
    for (; ; context += Math.ceil(context / 2)) {
      for (let above = done.at(-1); above && gapAbove(first) <= above.context + context; above = done.at(-1)) {
        [first, context] = [above.first, Math.max(context, above.context)];
        done.pop();
        // Where a whole file repeats itself, joining one edit at a time would take quadratic time.
        const joined = above.last - above.first;
        if (joined > MANY_EDITS) last = Math.min(edits.length - 1, last + joined);
      }
      while (gapAbove(last + 1) <= context + USUAL_CONTEXT) last++;
      const hunk = hunkOf(edits.slice(first, last + 1), context, before, after);
      if (context < before.length && !fitsOnlyWhereStated(hunk, index)) continue;
      done.push({ first, last, context, hunk });
      break;
    }
  }
  return done.map(({ hunk }) => hunk);
}

function hunkOf(edits: readonly LineEdit[], context: number, before: Lines, after: Lines): Hunk {
  const start = Math.max(0, (edits[0]?.start ?? 0) - context);
  const lines: HunkLine[] = [];
  const add = (sign: HunkLine["sign"], texts: Lines): void => {
    for (const text of texts) lines.push({ sign, text });
  };
  let next = start;
  for (const edit of edits) {
    add(" ", before.slice(next, edit.start));
    add("-", before.slice(edit.start, edit.end));
    add("+", after.slice(edit.from, edit.to));
    next = edit.end;
  }
  add(" ", before.slice(next, next + context));
  return { start, lines, clipped: false };
}
