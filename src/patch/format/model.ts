import { createHash } from "node:crypto";
import type { Lines } from "../text/lines.ts";

export interface HunkLine {
  readonly sign: " " | "-" | "+";
  /** The line with its line end, unless the patch marks it as having none. */
  readonly text: string;
}

export interface Hunk {
  /** The 0-based line of the old file at which the hunk starts, according to its header. */
  readonly start: number;
  readonly lines: readonly HunkLine[];
  /** The header counts more context than the hunk has, so missing context does not mean the end of the file. */
  readonly clipped: boolean;
}

export interface BinaryChange {
  readonly kind: "literal" | "delta";
  readonly data: Buffer;
}

/** One section of a patch: the changes to one file. */
export interface FileDiff {
  /** The file that is read, or undefined for a new file. */
  readonly source: string | undefined;
  /** The file that is written, or undefined for a deleted file. */
  readonly target: string | undefined;
  /** Whether the target is a copy of the source, rather than a rename. */
  readonly copy?: boolean | undefined;
  readonly executable?: boolean | undefined;
  /** The source's git blob id from the `index` line. It may be abbreviated. */
  readonly sourceId?: string | undefined;
  readonly targetId?: string | undefined;
  readonly hunks: readonly Hunk[];
  readonly binary?: BinaryChange | undefined;
}

/** A preamble line that turns prefix detection off. It is written when the paths could seem to have a prefix. */
export const PACKAGE_RELATIVE = "# Paths are relative to the package.";

export function oldSide(hunk: Hunk): Lines {
  return hunk.lines.filter(({ sign }) => sign !== "+").map(({ text }) => text);
}

export function newSide(hunk: Hunk): Lines {
  return hunk.lines.filter(({ sign }) => sign !== "-").map(({ text }) => text);
}

/** Counts the lines of context above the first change and below the last. */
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
