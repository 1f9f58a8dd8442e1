import { createHash } from "node:crypto";
import type { Lines } from "../text/lines.ts";

export interface HunkLine {
  readonly sign: " " | "-" | "+";
  /** With its line end, unless the patch says that it has none. */
  readonly text: string;
}

export interface Hunk {
  /** How many lines of the old file the header puts above the hunk. */
  readonly start: number;
  readonly lines: readonly HunkLine[];
  /** The header counts context that is missing, so a lack of context does not mean the end of the file. */
  readonly clipped: boolean;
}

export interface BinaryChange {
  readonly kind: "literal" | "delta";
  readonly data: Buffer;
}

/** One section of a patch. */
export interface FileDiff {
  /** The file that is read; none for a new file. */
  readonly source: string | undefined;
  /** The file that is written; none for a deleted file. */
  readonly target: string | undefined;
  /** The source stays although the target is another file. */
  readonly copy?: boolean | undefined;
  readonly executable?: boolean | undefined;
  /** The start of the source's git blob id. */
  readonly sourceId?: string | undefined;
  readonly targetId?: string | undefined;
  readonly hunks: readonly Hunk[];
  readonly binary?: BinaryChange | undefined;
}

/** Says that a patch's paths need no guessing. It is written where they could be taken for a repository's. */
export const PACKAGE_RELATIVE = "# Paths are relative to the package.";

export function oldSide(hunk: Hunk): Lines {
  return hunk.lines.filter(({ sign }) => sign !== "+").map(({ text }) => text);
}

export function newSide(hunk: Hunk): Lines {
  return hunk.lines.filter(({ sign }) => sign !== "-").map(({ text }) => text);
}

/** How many lines of context stand above the first change and below the last. */
export function contextOf(lines: readonly HunkLine[]): { leading: number; trailing: number } {
  const isChange = ({ sign }: HunkLine): boolean => sign !== " ";
  return { leading: lines.findIndex(isChange), trailing: lines.length - 1 - lines.findLastIndex(isChange) };
}

export function pathsOf({ source, target }: FileDiff): string[] {
  return [...new Set([source, target])].filter((path) => path !== undefined);
}

export function pathOf(change: FileDiff): string {
  return change.target ?? change.source ?? "";
}

export function withPaths(change: FileDiff, move: (path: string) => string): FileDiff {
  return { ...change, source: change.source && move(change.source), target: change.target && move(change.target) };
}

export function blobId(data: Buffer): string {
  return createHash("sha1").update(`blob ${data.length}\0`).update(data).digest("hex");
}

export function hasBlobId(data: Buffer, id: string | undefined): boolean {
  return id !== undefined && id.length >= 7 && blobId(data).startsWith(id);
}
