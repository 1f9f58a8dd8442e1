import { isUtf8 } from "node:buffer";
import type { TreeFile } from "./tree.ts";

/** A file's text with no BOM and with LF line ends, and the way back to the file's own form. */
export interface FileText {
  readonly text: string;
  withText(text: string): TreeFile;
}

const BOM = "\uFEFF";

/** Gives nothing for a binary file. A file with mixed line ends is left as it is. */
export function openText(file: TreeFile): FileText | undefined {
  const { data } = file;
  const mark = data.length % 2 === 0 ? data.toString("hex", 0, 2) : "";
  // Latin-1 gives back any bytes unharmed.
  const encoding = mark === "fffe" || mark === "feff" ? "utf16le" : isUtf8(data) ? "utf8" : "latin1";
  const inOrder = (bytes: Buffer): Buffer => (mark === "feff" ? Buffer.from(bytes).swap16() : bytes);

  const decoded = inOrder(data).toString(encoding);
  if (decoded.includes("\0")) return undefined;
  const bom = decoded.startsWith(BOM) ? BOM : "";
  const lineEnd = /(?<!\r)\n/.test(decoded) ? "\n" : (["\r\n", "\r"].find((end) => decoded.includes(end)) ?? "\n");
  return {
    text: decoded.slice(bom.length).replaceAll(lineEnd, "\n"),
    withText: (text) => ({ ...file, data: inOrder(Buffer.from(bom + text.replaceAll("\n", lineEnd), encoding)) }),
  };
}
