import { BOM, joinLines, type Lines, lineEnd, splitLines, withoutBom, withoutEnd } from "../text/lines.ts";

/** How a file is saved, apart from its text. Each field is merged separately, so it never makes lines conflict. */
export interface FileForm {
  readonly bom: boolean;
  /** Whether most lines end in CRLF. */
  readonly crlf: boolean;
  readonly finalNewline: boolean;
}

/** Merges one value: the side that changed it wins, and ours wins if both did. */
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

/** Swaps LF and CRLF. In a CRLF file most lines then end in LF, and the exceptions can still be restored. */
function swapEnd(line: string): string {
  return withoutEnd(line) + (lineEnd(line) === "\n" ? "\r\n" : "\n");
}

/** Splits a file into its form and its lines. Every returned line has a line end, and most end in LF. */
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
