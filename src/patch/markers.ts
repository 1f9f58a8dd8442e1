// Shows a conflict in two ways: as markers in a file, and as excerpts in a message.
import { indent, plural } from "../base/text.ts";
import { isBinary, type Lines, lineEnd, readable, splitLines, withoutEnd } from "./text/lines.ts";
import type { SideLabels } from "./types.ts";

export type SideLines = Readonly<Record<keyof SideLabels, Lines>>;

const LONGEST_EXCERPT = 14;

/** Whether a file has conflict markers. `=======` alone does not count, as Markdown underlines headings with it. */
export function hasConflictMarkers(data: Buffer): boolean {
  return /^(\xef\xbb\xbf)?(<{7}|\|{7}|>{7})( |$)/m.test(data.toString("latin1"));
}

/** Returns a file's lines for use between conflict markers. A binary file becomes a one-line description. */
export function showable(data: Buffer | undefined): Lines {
  if (data === undefined) return [];
  return isBinary(data) ? [`(a binary file of ${plural(data.length, "byte")})\n`] : splitLines(data);
}

/** Formats a conflict as `git merge-file --diff3` does. */
export function markConflict(sides: SideLines, labels: SideLabels, end = "\n"): string[] {
  const marker = (sign: string, label: string): string =>
    `${sign.repeat(7)} ${Buffer.from(label).toString("latin1")}${end}`;
  const ended = (lines: Lines): string[] => lines.map((line) => (lineEnd(line) ? line : line + end));
  return [
    marker("<", labels.ours),
    ...ended(sides.ours),
    marker("|", labels.base),
    ...ended(sides.base),
    `=======${end}`,
    ...ended(sides.theirs),
    marker(">", labels.theirs),
  ];
}

/** Shows two texts, with `!` on each line that the other lacks. `line` is the 0-based start of `found`. */
export function expectedAndFound(expected: Lines, found: Lines, line: number): string {
  return indent(`expected:\n${excerpt(expected, found)}\nfound at line ${line + 1}:\n${excerpt(found, expected)}`);
}

export function excerpt(lines: Lines, other: Lines): string {
  if (lines.length === 0) return "    (nothing)";
  const known = new Set(other.map(withoutEnd));
  const rows = lines.map(withoutEnd).map((line) => `  ${known.has(line) ? " " : "!"} ${readable(line.slice(0, 300))}`);
  const firstDifference = rows.findIndex((row) => row.startsWith("  !"));
  const skipped = Math.max(0, Math.min(firstDifference - 3, rows.length - LONGEST_EXCERPT));
  const gap = (count: number): string[] => (count > 0 ? [`    (${plural(count, "more line")})`] : []);
  return [
    ...gap(skipped),
    ...rows.slice(skipped, skipped + LONGEST_EXCERPT),
    ...gap(rows.length - skipped - LONGEST_EXCERPT),
  ].join("\n");
}
