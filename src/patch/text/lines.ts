import { assertWithin, LIMITS } from "../../base/limits.ts";

/**
 * A file's lines with their line ends, one character per byte, so that every encoding survives unchanged.
 * `trim` and `\s` would take byte 0xA0 of a UTF-8 sequence for a space: use the helpers here instead.
 */
export type Lines = readonly string[];

export const BOM = "\xef\xbb\xbf";

export function splitLines(data: Buffer, place?: string): string[] {
  if (data.length > LIMITS.textLines) {
    let count = 0;
    for (let at = data.indexOf(10); at >= 0; at = data.indexOf(10, at + 1))
      assertWithin("textLines", ++count, "a file", place);
  }
  return data.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? [];
}

export function joinLines(lines: Lines): Buffer {
  return Buffer.from(lines.join(""), "latin1");
}

/** Decodes one-character-per-byte text as UTF-8, for use in a message. */
export function readable(bytes: string): string {
  return Buffer.from(bytes, "latin1").toString();
}

export function isBinary(data: Buffer): boolean {
  return data.includes(0);
}

export function lineEnd(line: string): string {
  return line.endsWith("\r\n") ? "\r\n" : line.endsWith("\n") ? "\n" : "";
}

export function withoutEnd(line: string): string {
  return line.slice(0, line.length - lineEnd(line).length);
}

/** Removes trailing spaces and the line end. */
export function withoutPadding(line: string): string {
  let end = line.length;
  while (end > 0 && " \t\r\n".includes(line.charAt(end - 1))) end--;
  return line.slice(0, end);
}

export function withoutBom(line: string): string {
  return line.startsWith(BOM) ? line.slice(BOM.length) : line;
}

/** Returns the first line's line end, or LF if it has none. */
export function lineEndOf(lines: Lines): string {
  return lineEnd(lines[0] ?? "") || "\n";
}

export function indentOf(line: string): number {
  return line.search(/[^ \t]|$/);
}

export function wordsOf(line: string): string[] {
  return line.match(/[^ \t\r\n]+/g) ?? [];
}

/** Normalises whitespace, so that lines are equal if they differ only in indentation, padding or line end. */
export function squeeze(line: string): string {
  return wordsOf(line).join(" ");
}

export function isBlank(line: string): boolean {
  return !/[^ \t\r\n]/.test(line);
}

export function sameLines(a: Lines, b: Lines): boolean {
  return a.length === b.length && occursAt(a, b, 0);
}

export function occursAt(lines: Lines, run: Lines, start: number): boolean {
  return start >= 0 && start + run.length <= lines.length && run.every((line, at) => lines[start + at] === line);
}
