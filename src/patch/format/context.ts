import type { Hunk, HunkLine } from "./model.ts";
import type { PatchReader } from "./reader.ts";
import { checkedHunk, REMAKE } from "./unified.ts";

interface MarkedLine {
  readonly mark: string;
  readonly text: string;
}

/** Reads one hunk of `diff -c`, which lists the old lines and then the new, and leaves out a half with no changes. */
export function readContextHunk(reader: PatchReader): Hunk {
  const headerAt = reader.at++;
  const old = readHalf(reader, /^\*\*\* (\d{1,9})(?:,(\d{1,9}))? \*\*\*\*/, /^([ !-])[ \t]|^ ?$/);
  const fresh = readHalf(reader, /^--- (\d{1,9})(?:,(\d{1,9}))? ----/, /^([ !+])[ \t]|^ ?$/);
  const context = (half: MarkedLine[]): MarkedLine[] => half.filter(({ mark }) => mark === " ");
  const before = old.lines.length > 0 ? old.lines : context(fresh.lines);
  const after = fresh.lines.length > 0 ? fresh.lines : context(old.lines);

  const lines: HunkLine[] = [];
  for (let [i, j] = [0, 0]; i < before.length || j < after.length; ) {
    const [left, right] = [before[i], after[j]];
    if (left && left.mark !== " ") {
      lines.push({ sign: "-", text: left.text });
      i++;
    } else if (right && right.mark !== " ") {
      lines.push({ sign: "+", text: right.text });
      j++;
    } else if (left && left.text === right?.text) {
      lines.push({ sign: " ", text: left.text });
      [i, j] = [i + 1, j + 1];
    } else {
      throw reader.error("the two halves of this hunk have different context", REMAKE, headerAt);
    }
  }
  const start = Math.max(0, old.first - (before.length === 0 ? 0 : 1));
  return checkedHunk(reader, { start, lines, clipped: false }, headerAt);
}

function readHalf(reader: PatchReader, range: RegExp, body: RegExp): { first: number; lines: MarkedLine[] } {
  const rangeAt = reader.at;
  const [, first, last = first] = reader.accept(range) ?? [];
  if (first === undefined) throw reader.error("expected a range such as `*** 12,18 ****` or `--- 12,20 ----`", REMAKE);

  const count = Number(last) - Number(first) + 1;
  const lines: MarkedLine[] = [];
  while (lines.length < count) {
    const match = reader.accept(body);
    if (!match) break;
    lines.push({ mark: match[1] ?? " ", text: match.input.slice(2) + (reader.accept(/^\\/) ? "" : "\n") });
  }
  const isLeftOut = lines.every(({ mark }) => mark === " ");
  if ((!isLeftOut && lines.length < count) || /^[!+-] /.test(reader.peek() ?? "")) {
    throw reader.error("this range does not match the lines that follow it", REMAKE, rangeAt);
  }
  return { first: Number(first), lines: isLeftOut ? [] : lines };
}
