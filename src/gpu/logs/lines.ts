import { type Judgement, noPass } from "./verdict.ts";

export const MAX_LOG_BYTES = 32 * 2 ** 20;
const MAX_LOG_LINES = 1_000_000;
/** The readers need nothing beyond this column, except in JSON. */
const MAX_LINE_LENGTH = 2048;

export function tooLarge(limit = `${MAX_LOG_BYTES / 2 ** 20} MiB`): Judgement {
  return noPass("invalid", "too-large", "setup", `The log is over the limit of ${limit}, so it was not judged`);
}

/** Returns a `too-large` judgement if the log has too many bytes or lines. */
export function oversize(text: string): Judgement | undefined {
  if (text.length > MAX_LOG_BYTES || Buffer.byteLength(text) > MAX_LOG_BYTES) return tooLarge();
  const line = /[^\r\n]+/g;
  let lines = 0;
  while (line.test(text)) if (++lines > MAX_LOG_LINES) return tooLarge(`${MAX_LOG_LINES} lines`);
  return undefined;
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: colours, and the zeros of UTF-16 without a BOM
const INVISIBLE = /\x1b\[[0-?]{0,40}[@-~]|[\x00-\x08\x0b-\x1f\x7f\ufeff]/g;

/** Open MPI tags each write, so a tag can appear in the middle of a line. */
const MPI_TAG = /(?:\[[\w@.:,-]{1,100}\]){0,2}<std(?:out|err|diag)>:/g;

/** The prefixes that log collectors add. Only one space after each is removed, which keeps the indentation. */
const PREFIX = new RegExp(
  `^(?:(?:${[
    /\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.,:Z+-]{0,20}\]?(?: std(?:out|err) F)?/, // --timestamps, a runtime's file
    /\[[\w./:-]{1,600}\]/, // kubectl logs --prefix, mpiexec -l
    /\([^()]{0,200}pid=[^()]{1,200}\)/, // Ray, SkyPilot
    / {0,6}\d{1,6}:/, // srun --label
    /[\w.-]{1,100}[-_]\d{1,4} {1,40}\|/, // docker compose
  ]
    .map(({ source }) => source)
    .join("|")})(?: |$)){1,5}`,
);

/** Yields the non-blank lines at full length, without colours, MPI tags and collectors' prefixes. */
export function* wholeLines(text: string): Generator<string> {
  for (const [raw] of text.matchAll(/[^\r\n]+/g)) {
    const visible = raw.replace(INVISIBLE, "").replace(/[\t\u00a0]/g, " ");
    const untagged = visible.includes("<std") ? visible.replace(MPI_TAG, "") : visible;
    const line = untagged.replace(PREFIX, "").trimEnd();
    if (line !== "") yield line;
  }
}

export function* logLines(text: string): Generator<string> {
  for (const line of wholeLines(text)) yield line.slice(0, MAX_LINE_LENGTH);
}

/** Drops the `node-1: ` prefix of pdsh and clush. Many messages start the same way, so each reader opts in. */
export function withoutHost(line: string): string {
  return line.replace(/^[a-z][\w.-]{0,100}:(?: |$)/, "");
}
