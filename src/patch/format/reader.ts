import { KubegraftError } from "../../base/errors.ts";
import { assertWithin } from "../../base/limits.ts";
import { decodeText, isUtf16 } from "../../base/text.ts";
import { indentOf, type Lines, splitLines, withoutBom } from "../text/lines.ts";
import type { PatchFile } from "../types.ts";

/** Invisible damage from copy and paste, as byte patterns. If a patch has any, its hint replaces the error's own. */
const PASTE_DAMAGE: readonly (readonly [RegExp, string])[] = [
  [/^(---|@@)?\xc2\xa0/, "Replace its no-break spaces (U+00A0) with plain ones."],
  // biome-ignore lint/suspicious/noControlCharactersInRegex: finding it is the point
  [/^\x1b\[/, "It holds a terminal's colour codes. Make it again with `git diff --no-color`."],
];

/** Whether a file's header starts at a line, given that line and the two after it. */
function isHeader(first = "", second = "", third = ""): boolean {
  return (
    first.startsWith("diff --git ") ||
    (first.startsWith("--- ") && second.startsWith("+++ ") && third.startsWith("@@")) ||
    (first.startsWith("*** ") && second.startsWith("--- ") && third.startsWith("********"))
  );
}

/** A cursor over a patch's lines that undoes what editors, shells and chat tools do to them. */
export class PatchReader {
  /** The lines as written, in UTF-8 if they were UTF-16. */
  readonly written: Lines;
  /** The index of the next line. */
  at = 0;
  readonly #lines: Lines;
  readonly #place: string;
  #unpacked = 0;

  constructor({ data, place }: PatchFile) {
    assertWithin("patchBytes", data.length, "the file", place);
    this.written = splitLines(isUtf16(data) ? Buffer.from(decodeText(data)) : data, place);
    this.#place = place;

    const lines = this.written.map((line, at) => (at === 0 ? withoutBom(line) : line).replace(/\n$/, ""));
    const header = outermostHeader(lines);
    const margin = indentOf(header);
    // If the header ends in CR, the whole patch was saved with CRLF. Any other CR belongs to the patched file.
    const ending = header.endsWith("\r") ? /\r$/ : "";
    this.#lines = lines.map((line) => line.slice(Math.min(margin, indentOf(line))).replace(ending, ""));
  }

  get done(): boolean {
    return this.at >= this.#lines.length;
  }

  /** Returns the next line, or a later one, without its line end and without consuming it. */
  peek(ahead = 0): string | undefined {
    return this.#lines[this.at + ahead];
  }

  take(): string {
    return this.#lines[this.at++] ?? "";
  }

  /** Takes the next line if it matches. */
  accept(pattern: RegExp): RegExpExecArray | undefined {
    const match = this.done ? null : pattern.exec(this.peek() ?? "");
    if (match) this.at++;
    return match ?? undefined;
  }

  seesHeader(ahead = 0): boolean {
    return isHeader(this.peek(ahead), this.peek(ahead + 1), this.peek(ahead + 2));
  }

  /** Counts the binary block whose header was just read against the size limit. */
  countUnpacked(bytes: number): void {
    this.#unpacked += bytes;
    assertWithin("patchedBytes", this.#unpacked, "its binary content", `${this.#place}:${this.at}`);
  }

  error(message: string, hint: string, at = this.at, code = "bad-patch"): KubegraftError {
    const line = Math.max(1, Math.min(at + 1, this.#lines.length));
    const damage = code === "bad-patch" && PASTE_DAMAGE.find(([sign]) => this.#lines.some((text) => sign.test(text)));
    return new KubegraftError(code, message, { place: `${this.#place}:${line}`, hint: damage ? damage[1] : hint });
  }
}

/** Finds the first of the least indented headers. A deeper header is quoted in the preamble or is a hunk's content. */
function outermostHeader(lines: Lines): string {
  let outermost: string | undefined;
  for (const [at, line] of lines.entries()) {
    const margin = indentOf(line);
    if (outermost !== undefined && margin >= indentOf(outermost)) continue;
    if (isHeader(line.slice(margin), lines[at + 1]?.slice(margin), lines[at + 2]?.slice(margin))) outermost = line;
  }
  return outermost ?? "";
}
