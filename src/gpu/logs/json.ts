import { wholeLines, withoutHost } from "./lines.ts";

/** Parsed JSON takes many times its size in memory. */
const MAX_JSON_LENGTH = 4 * 2 ** 20;
export const JSON_LIMIT = `${MAX_JSON_LENGTH / 2 ** 20} MiB of JSON`;

export interface FoundJson {
  readonly documents: readonly unknown[];
  readonly problem?: "truncated" | "malformed" | "too-large";
}

/** Finds the JSON objects that contain `marker`, among any other text in the log. */
export function findJson(text: string, marker: RegExp): FoundJson {
  const documents: unknown[] = [];
  let length = 0;
  for (const { source, closed } of bracedTexts(text)) {
    if (!marker.test(source)) continue;
    length += source.length;
    if (length > MAX_JSON_LENGTH) return { documents, problem: "too-large" };
    if (!closed) return { documents, problem: "truncated" };
    try {
      documents.push(JSON.parse(source));
    } catch {
      return { documents, problem: "malformed" };
    }
  }
  return { documents };
}

function* bracedTexts(text: string): Generator<{ source: string; closed: boolean }> {
  let source = "";
  let depth = 0;
  for (const line of wholeLines(text)) {
    const content = withoutHost(line);
    let start = 0;
    let quoted = false;
    for (let at = 0; at < content.length; at++) {
      const character = content[at];
      if (depth === 0) {
        if (character !== "{" || !/^\{ *(?:"|$)/.test(content.slice(at, at + 12))) continue;
        start = at;
        depth = 1;
      } else if (quoted && character === "\\") at++;
      else if (character === '"') quoted = !quoted;
      else if (!quoted && character === "{") depth++;
      else if (!quoted && character === "}" && --depth === 0) {
        yield { source: source + content.slice(start, at + 1), closed: true };
        source = "";
      }
    }
    if (depth > 0 && source.length <= MAX_JSON_LENGTH) source += content.slice(start);
  }
  if (depth > 0) yield { source, closed: false };
}
