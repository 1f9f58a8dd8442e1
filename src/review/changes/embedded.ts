import { isJson } from "../../base/text.ts";
import { editsOf, type LineEdit, matchLines } from "../../patch/text/match.ts";

const CONTEXT = 2;
const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g;

/** Returns a line diff of two strings that each hold a file, or `undefined` if both are one-line values. */
export function diffEmbedded(before: string, after: string): string[] | undefined {
  const [old, next] = [jsonLines(before), jsonLines(after)];
  if (old && next) {
    const lines = diffLines(old, next);
    return lines.length > 0 ? lines : ["  (the same JSON, laid out differently)"];
  }
  if (!before.includes("\n") && !after.includes("\n")) return undefined;
  const bothEnd = before.endsWith("\n") && after.endsWith("\n");
  const linesOf = (text: string): string[] => (bothEnd ? text.slice(0, -1) : text).split("\n");
  return diffLines(linesOf(before), linesOf(after));
}

/** Lays JSON out with one value a line. It uses tokens, as parsing would round numbers and drop repeated keys. */
function jsonLines(text: string): string[] | undefined {
  if (!/^\s*[[{]/.test(text) || !isJson(text)) return undefined;
  const lines: string[] = [];
  let [depth, previous] = [0, ""];
  for (const [token] of text.matchAll(JSON_TOKEN)) {
    const [opened, closes] = [previous === "{" || previous === "[", token === "}" || token === "]"];
    depth += Number(opened) - Number(closes);
    if (previous === "" || previous === "," || opened !== closes) lines.push("  ".repeat(Math.min(depth, 40)));
    // Commas are dropped, so that an item added at the end does not change the line above it.
    if (token !== ",") lines[lines.length - 1] += token === ":" ? ": " : token;
    previous = token;
  }
  return lines;
}

function diffLines(before: readonly string[], after: readonly string[]): string[] {
  const edits = editsOf(matchLines(before, after), after.length);
  const marked = (mark: string, lines: readonly string[]): string[] => lines.map((line) => `${mark} ${line}`);
  const adjoin = (a: LineEdit | undefined, b: LineEdit | undefined): boolean =>
    !!a && !!b && b.start - a.end <= 2 * CONTEXT;
  return edits.flatMap((edit, index) => {
    const next = edits[index + 1];
    const opening = (): string[] => [
      `@@ ${headingOf(before, after, edit)}`,
      ...marked(" ", before.slice(Math.max(0, edit.start - CONTEXT), edit.start)),
    ];
    return [
      ...(adjoin(edits[index - 1], edit) ? [] : opening()),
      ...marked("-", before.slice(edit.start, edit.end)),
      ...marked("+", after.slice(edit.from, edit.to)),
      ...marked(" ", before.slice(edit.end, adjoin(edit, next) ? next?.start : edit.end + CONTEXT)),
    ];
  });
}

/** How many lines above an edit are searched for its enclosing keys. */
const FURTHEST_KEY = 2000;

/** Returns the line number of an edit and, in YAML or JSON, the keys that enclose it. */
function headingOf(before: readonly string[], after: readonly string[], { start, from, to }: LineEdit): string {
  const [lines, at] = to > from ? [after, from] : [before, start];
  const indentOf = (line: string): number => line.search(/[^\s-]/);
  const keys: string[] = [];
  let depth = indentOf(lines[at] ?? "");
  for (let above = at - 1; above >= Math.max(0, at - FURTHEST_KEY) && depth > 0; above--) {
    const line = lines[above] ?? "";
    const indent = indentOf(line);
    if (indent < 0 || indent >= depth || line[indent] === "#") continue;
    depth = indent;
    const key = /^"?([\w./-]{1,63})"?:(\s|$)/.exec(line.slice(indent))?.[1];
    if (key !== undefined) keys.unshift(key);
  }
  return `line ${from + 1}${keys.length > 0 ? `, in ${keys.join(".")}` : ""}`;
}
