import { BOM, joinLines, type Lines, lineEnd, splitLines, withoutBom, withoutEnd } from "../text/lines.ts";

/** How a file is saved, as against what it says. Each part merges on its own, so it never makes lines conflict. */
export interface FileForm {
  readonly bom: boolean;
  /** Most lines end in CRLF. */
  readonly crlf: boolean;
  readonly finalNewline: boolean;
}

/** The side that changed a value wins. */
export function pick<T>(base: T, ours: T, theirs: T): T {
  return ours === base ? theirs : ours;
}

export function mergeForms(base: FileForm, ours: FileForm, theirs: FileForm): FileForm {
  return {
    bom: pick(base.bom, ours.bom, theirs.bom),
    crlf: pick(base.crlf, ours.crlf, theirs.crlf),
    finalNewline: pick(base.finalNewline, ours.finalNewline, theirs.finalNewline),
  };
}

/** Trades LF for CRLF and back. Doing so to a CRLF file leaves LF, and keeps its odd lines out distinct. */
function swapEnd(line: string): string {
  return withoutEnd(line) + (lineEnd(line) === "\n" ? "\r\n" : "\n");
}

/** Lines that all have an end, which for most of them is LF. */
export function separateForm(data: Buffer): { form: FileForm; lines: Lines } {
  const lines = splitLines(data);
  const bom = lines[0]?.startsWith(BOM) ?? false;
  if (bom) lines[0] = withoutBom(lines[0] ?? "");
  const count = (end: string): number => lines.filter((line) => lineEnd(line) === end).length;
  const crlf = count("\r\n") > count("\n");
  const finalNewline = lines.at(-1)?.endsWith("\n") ?? true;
  const normal = (line: string): string => (!lineEnd(line) ? `${line}\n` : crlf ? swapEnd(line) : line);
  return { form: { bom, crlf, finalNewline }, lines: lines.map(normal) };
}

export function restoreForm(lines: Lines, { bom, crlf, finalNewline }: FileForm): Buffer {
  const saved = (line: string, at: number): string =>
    !finalNewline && at === lines.length - 1 && line !== "\n" ? line.slice(0, -1) : crlf ? swapEnd(line) : line;
  return joinLines([bom ? BOM : "", ...lines.map(saved)]);
}
