import type { TreeFile } from "../../base/tree.ts";
import { isBinary, joinLines } from "../text/lines.ts";
import { writeLiteral } from "./binary.ts";
import { blobId, type FileDiff, type Hunk, newSide, oldSide, pathOf, withPaths } from "./model.ts";
import { quote, readLabel } from "./names.ts";
import type { ParsedPatch } from "./parse.ts";

export interface NamedFile extends TreeFile {
  readonly path: string;
}

const EMPTY = Buffer.alloc(0);

/** Writes one section in git's format, as a string with one character per byte. */
export function writeSection(old: NamedFile | undefined, fresh: NamedFile | undefined, hunks: readonly Hunk[]): string {
  const change: FileDiff = { source: old?.path, target: fresh?.path, hunks };
  const mode = (file: TreeFile): string => (file.executable ? "100755" : "100644");
  const header = [gitLine(change)];
  if (old && fresh) {
    if (old.executable !== fresh.executable) header.push(`old mode ${mode(old)}`, `new mode ${mode(fresh)}`);
    if (old.path !== fresh.path) header.push(`rename from ${quote(old.path)}`, `rename to ${quote(fresh.path)}`);
    if (old.data.equals(fresh.data)) return `${header.join("\n")}\n`;
  } else if (old) header.push(`deleted file mode ${mode(old)}`);
  else if (fresh) header.push(`new file mode ${mode(fresh)}`);

  const [before, after] = [old?.data ?? EMPTY, fresh?.data ?? EMPTY];
  const binary = isBinary(before) || isBinary(after);
  // git applies a binary patch only when the ids are written in full.
  const id = (file: TreeFile | undefined): string =>
    (file ? blobId(file.data) : "0".repeat(40)).slice(0, binary ? 40 : 12);
  header.push(`index ${id(old)}..${id(fresh)}${old && old.executable === fresh?.executable ? ` ${mode(old)}` : ""}`);
  if (binary) return `${header.join("\n")}\nGIT binary patch\n${writeLiteral(after)}${writeLiteral(before)}`;
  if (hunks.length > 0) header.push(`--- ${label("a", old?.path)}`, `+++ ${label("b", fresh?.path)}`);
  return `${header.join("\n")}\n${writeHunks(hunks)}`;
}

/** Returns the patch as written, but with every path in its headers passed through `move`. */
export function rewritePaths(patch: ParsedPatch, move: (path: string) => string): Buffer {
  const lines = [...patch.written];
  for (const section of patch.sections) {
    const change = withPaths(section, move);
    const labels = [label("a", change.source), label("b", change.target)];
    const rewrite = (_: string, margin: string, field: string, value: string): string => {
      if (field === "diff --git") return margin + gitLine(change);
      if (field.endsWith(" from")) return `${margin}${field} ${quote(change.source ?? "")}`;
      if (field.endsWith(" to")) return `${margin}${field} ${quote(change.target ?? "")}`;
      return `${margin}${field} ${labels.shift()}${readLabel(value).rest}`;
    };
    for (let at = section.header.start; at < section.header.end; at++) {
      lines[at] = lines[at]?.replace(/^([ \t\xef\xbb\xbf]*)(diff --git|\w+ from|\w+ to|[-+*]{3}) (.*)/, rewrite) ?? "";
    }
  }
  return joinLines(lines);
}

function gitLine(change: FileDiff): string {
  return `diff --git ${label("a", change.source ?? pathOf(change))} ${label("b", pathOf(change))}`;
}

function label(side: "a" | "b", path: string | undefined): string {
  return path === undefined ? "/dev/null" : quote(`${side}/${path}`);
}

function writeHunks(hunks: readonly Hunk[]): string {
  const range = (start: number, count: number): string =>
    count === 1 ? `${start + 1}` : `${count === 0 ? start : start + 1},${count}`;
  let growth = 0;
  let text = "";
  for (const hunk of hunks) {
    const [oldCount, newCount] = [oldSide(hunk).length, newSide(hunk).length];
    text += `@@ -${range(hunk.start, oldCount)} +${range(hunk.start + growth, newCount)} @@\n`;
    for (const line of hunk.lines) {
      text += line.sign + line.text + (line.text.endsWith("\n") ? "" : "\n\\ No newline at end of file\n");
    }
    growth += newCount - oldCount;
  }
  return text;
}
