// Edits a text file without changing its encoding, its byte-order mark or its line ends.

import { decodeText, isUtf16, markedEncoding } from "./text.ts";
import type { TreeFile } from "./tree.ts";

export interface FileText {
  /** The file's text, with LF line ends and no byte-order mark. Mixed line ends are left as they are. */
  readonly text: string;
  /** Returns the file with new text, saved in the same form as before. */
  withText(text: string): TreeFile;
}

/** Returns `undefined` for a binary file. */
export function openText(file: TreeFile): FileText | undefined {
  const { data } = file;
  const unicode = decodeText(data);
  // A file that is not valid Unicode is read as Latin-1, which keeps every byte when it is written back.
  const isUnicode = encodeLike(data, unicode).equals(data);
  const decoded = isUnicode ? unicode : data.toString("latin1");
  if (decoded.includes("\0")) return undefined;

  const lineEnd = /(?<!\r)\n/.test(decoded) ? "\n" : (["\r\n", "\r"].find((end) => decoded.includes(end)) ?? "\n");
  const encode = (text: string): Buffer => (isUnicode ? encodeLike(data, text) : Buffer.from(text, "latin1"));
  return {
    text: decoded.replaceAll(lineEnd, "\n"),
    withText: (text) => ({ ...file, data: encode(text.replaceAll("\n", lineEnd)) }),
  };
}

/** Encodes text with the byte-order mark and the Unicode encoding of `original`. */
function encodeLike(original: Buffer, text: string): Buffer {
  const encoding = markedEncoding(original);
  const data = Buffer.from(encoding ? `\uFEFF${text}` : text, isUtf16(original) ? "utf16le" : "utf8");
  return encoding === "utf-16be" ? data.swap16() : data;
}
