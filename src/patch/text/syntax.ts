// Recognises YAML and Go template syntax line by line. A template is not YAML yet, so no parser can be used.
import { indentOf, type Lines, squeeze } from "./lines.ts";

const ACTION = /\{\{-?\s*(if|range|with|define|block|end)\b/g;
const KEY = /^("[^"]*"|'[^']*'|[^ \t#{["'][^ \t]*?):(?:[ \t]+|\r?\n|$)/;

/** Whether the line has a place in the YAML structure: it is not blank, a comment or a template action. */
export function isContent(line: string): boolean {
  return /^[ \t]*(?!\{\{)[^ \t\r\n#]/.test(line);
}

/** Returns the column of a line's YAML: its own indentation, or the width that `{{ toYaml . | indent 8 }}` names. */
export function columnOf(line: string): number | undefined {
  return isContent(line) ? indentOf(line) : /^[ \t]*\{\{/.test(line) ? fixedIndentOf(line) : undefined;
}

export function fixedIndentOf(line: string): number | undefined {
  const width = line.includes("{{") ? /\bn?indent +(\d+)/.exec(line)?.[1] : undefined;
  return width === undefined ? undefined : Number(width);
}

/** Whether two copies of the line are likely to be related, unlike two blank lines or two `{{ end }}`. */
export function isDistinctive(line: string): boolean {
  return /[\w\x80-\xff]/.test(line) && !/^\{\{-? ?(end|else) ?-?\}\}$/.test(squeeze(line));
}

export function startsDocument(line: string): boolean {
  return /^---([ \t\r\n]|$)/.test(line);
}

export function definedName(line: string): string | undefined {
  return /^[ \t]*\{\{-? *define +"([^"]*)"/.exec(line)?.[1];
}

/** Splits `key: value`, given without its indentation. */
export function keyAndValue(text: string): { key: string; value: string } | undefined {
  const [whole, key] = KEY.exec(text) ?? [];
  if (whole === undefined || key === undefined) return undefined;
  return { key: key.replace(/^["']|["']$/g, ""), value: squeeze(text.slice(whole.length).replace(/(^| )#.*/, "")) };
}

export interface Nesting {
  /** Template blocks that the lines end but did not begin. */
  readonly closes: number;
  /** Template blocks that the lines begin and leave open. */
  readonly opens: number;
}

export function nestingOf(lines: Iterable<string>): Nesting {
  let closes = 0;
  let opens = 0;
  for (const line of lines) {
    if (!line.includes("{{")) continue;
    for (const [, action] of line.matchAll(ACTION)) {
      if (action !== "end") opens++;
      else if (opens > 0) opens--;
      else closes++;
    }
  }
  return { closes, opens };
}

/** Whether the lines hold whole `define` blocks, and apart from those only comments and blank lines. */
export function isOnlyDefines(lines: Lines): boolean {
  const code = lines.join("").replace(/\{\{-? *\/\*.*?\*\/ *-?\}\}/gs, "");
  let [depth, defines] = [0, 0];
  for (const line of code.split("\n")) {
    if (depth === 0 && definedName(line) !== undefined) defines++;
    else if (depth === 0 && /^[ \t]*[^ \t\r#]/.test(line)) return false;
    const { opens, closes } = nestingOf([line]);
    depth += opens - closes;
  }
  return defines > 0 && depth === 0;
}
