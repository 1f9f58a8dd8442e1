// Counts the conflicts in a file with markers, and settles them for one side. Nothing here touches the disk.

import { sameFile, type Tree, type TreeFile } from "../base/tree.ts";
import { showable } from "../patch/markers.ts";

export type Side = "patch" | "upstream";
/** The two sides of a conflict, and the old upstream that both started from. */
export type Stage = Side | "old";

/** The whole package at each stage. Only the new upstream is known for a patch that was never applied. */
export type Stages = Readonly<Record<Stage, Tree | undefined>>;

const BLOCK = /(?<=^|\n|^\xef\xbb\xbf)<{7} [^\n]*\n((?:[^\n]*\n)*?)\|{7} [^\n]*\n((?:[^\n]*\n)*?)>{7} [^\n]*(?:\n|$)/g;
const SEPARATOR = /(?<=^|\n)={7}\r?\n/;

function textOf(file: TreeFile | undefined): string {
  return file?.data.toString("latin1") ?? "";
}

/** Counts the conflicts in each file that has any. Markers that upstream itself ships do not count. */
export function countConflicts(upstream: Tree, tree: Tree): Map<string, number> {
  const count = (file: TreeFile | undefined): number => textOf(file).match(/^(\xef\xbb\xbf)?<{7}( |$)/gm)?.length ?? 0;
  const counts = [...tree]
    .filter(([path, file]) => !sameFile(file, upstream.get(path)))
    .map(([path, file]) => [path, count(file) - count(upstream.get(path))] as const);
  return new Map(counts.filter(([, conflicts]) => conflicts > 0));
}

/**
 * Settles every conflict of a file for one stage, and keeps what merged. Returns `undefined` if that stage has no such
 * file. A conflict keeps its markers if they do not tell what the stage holds.
 */
export function atStage(path: string, marked: TreeFile, stage: Stage, stages: Stages): TreeFile | undefined {
  const [text, upstream] = [textOf(marked), stages.upstream?.get(path)];
  const shipped = textOf(upstream);
  const settled = text.replace(BLOCK, (block, patch: string, rest: string) => {
    const [old, theirs, ...more] = rest.split(SEPARATOR);
    if (old === undefined || theirs === undefined || more.length > 0 || shipped.includes(block)) return block;
    return { patch, old, upstream: theirs }[stage];
  });

  // Markers around a whole file cannot show that it is absent or binary, so the stage's own file is taken.
  if (text !== "" && text.replace(BLOCK, "") === "") {
    const own = stages[stage]?.get(path);
    if (settled === showable(own?.data).join("")) return own;
    if (own === undefined && (upstream === undefined || settled.startsWith("(a binary file"))) return marked;
  }
  // Markers need a final line end, which the file itself may not have had.
  const lacksEnd = shipped !== "" && !shipped.endsWith("\n") && !/^>{7} /m.test(settled);
  return { ...marked, data: Buffer.from(lacksEnd ? settled.replace(/\r?\n$/, "") : settled, "latin1") };
}
