import { contextOf, type Hunk, type HunkLine, newSide, oldSide } from "./model.ts";
import type { PatchReader } from "./reader.ts";

export const HUNK_HEADER = /^@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@/;
export const REMAKE = "Correct the patch, or make it again with `kubegraft patch save`.";

/** How many lines of each side the hunk's header counts that have not been read yet. */
interface LineCounts {
  old: number;
  new: number;
}

/** Reads one hunk. People edit hunks and forget the counts, so an unambiguous body overrides the header's counts. */
export function readUnifiedHunk(reader: PatchReader): Hunk {
  const headerAt = reader.at;
  const [, first, oldCount = "1", newCount = "1"] = reader.accept(HUNK_HEADER) ?? [];
  if (first === undefined) throw reader.error("a hunk's header must look like `@@ -12,6 +12,8 @@`", REMAKE);

  const unread: LineCounts = { old: Number(oldCount), new: Number(newCount) };
  const lines: HunkLine[] = [];
  const takeLines = (count: number): void => {
    for (const end = reader.at + count; reader.at < end; ) {
      const line = reader.take();
      const sign = line.startsWith("+") ? "+" : line.startsWith("-") ? "-" : " ";
      lines.push({ sign, text: line.slice(1) + (reader.accept(/^\\/) ? "" : "\n") });
      if (sign !== "+") unread.old--;
      if (sign !== "-") unread.new--;
    }
  };

  const counted = countedLength(reader, unread);
  takeLines(counted ?? 0);
  takeLines(counted === undefined ? bodyLength(reader) : uncountedLength(reader));

  if (unread.old > 0 || unread.new > 0) refuseBrokenOff(reader, lines, unread, headerAt);
  const start = Math.max(0, Number(first) - (Number(oldCount) === 0 ? 0 : 1));
  return checkedHunk(reader, { start, lines, clipped: unread.old > 0 && unread.new > 0 }, headerAt);
}

export function checkedHunk(reader: PatchReader, hunk: Hunk, headerAt: number): Hunk {
  if (hunk.lines.every(({ sign }) => sign === " ")) throw reader.error("this hunk changes nothing", REMAKE, headerAt);
  if ([oldSide(hunk), newSide(hunk)].some((side) => side.slice(0, -1).some((text) => !text.endsWith("\n")))) {
    throw reader.error('"\\ No newline at end of file" follows a line that is not the last', REMAKE, headerAt);
  }
  return hunk;
}

/** Whether a line can belong to a hunk's body. An empty line is blank context whose space an editor stripped. */
function isBody(reader: PatchReader, ahead: number): boolean {
  const line = reader.peek(ahead);
  if (line === undefined || reader.seesHeader(ahead)) return false;
  const isSignature = /^-- ?$/.test(line) && /^\d/.test(reader.peek(ahead + 1) ?? "");
  return !isSignature && /^([ +\-\\]|$)/.test(line);
}

/** Returns the body's length if the header's counts are met exactly. */
function countedLength(reader: PatchReader, unread: LineCounts): number | undefined {
  const left = { ...unread };
  let length = 0;
  for (; left.old > 0 || left.new > 0; length++) {
    if (!isBody(reader, length)) return undefined;
    const sign = reader.peek(length)?.[0];
    if (sign !== "+" && sign !== "\\") left.old--;
    if (sign !== "-" && sign !== "\\") left.new--;
  }
  return left.old === 0 && left.new === 0 ? length : undefined;
}

function bodyLength(reader: PatchReader): number {
  let length = 0;
  while (isBody(reader, length)) length++;
  while (length > 0 && reader.peek(length - 1) === "") length--;
  return length;
}

/** Counts the lines that directly follow a complete hunk and clearly belong to it, although its header omits them. */
function uncountedLength(reader: PatchReader): number {
  const rest = Array.from({ length: bodyLength(reader) }, (_, ahead) => reader.peek(ahead) ?? "");
  const change = rest.findIndex((line) => /^[+-]/.test(line));
  if (change < 0 || rest[change] === "-- ") return 0;
  if (!rest.slice(0, change).includes("")) return rest.length;
  throw reader.error(
    "this line looks like a change, but the hunk above has ended by its header's counts",
    "Correct the counts, or start the line with # if it is a comment.",
    reader.at + change,
  );
}

/** Throws if a hunk that is shorter than its header says may have lost changes, by truncation or a damaged line. */
function refuseBrokenOff(reader: PatchReader, lines: readonly HunkLine[], unread: LineCounts, headerAt: number): void {
  let ahead = 0;
  const endsHere = (line: string | undefined): boolean =>
    line === undefined || line.startsWith("@@") || /^-- ?$/.test(line) || reader.seesHeader(ahead);
  for (; !endsHere(reader.peek(ahead)); ahead++) {
    if (/^[+-]/.test(reader.peek(ahead) ?? "")) {
      throw reader.error('a line of a hunk must start with a space, "+" or "-"', REMAKE);
    }
  }
  const { leading, trailing } = contextOf(lines);
  const lacksOnlyContext = unread.old === unread.new && unread.old <= 3;
  const looksWhole = reader.peek(ahead) !== undefined || trailing >= Math.max(1, Math.min(leading, 3));
  if (!lacksOnlyContext && !looksWhole) {
    throw reader.error("the patch ends inside this hunk: its header counts more lines than follow", REMAKE, headerAt);
  }
}
