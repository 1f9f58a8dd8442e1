import { readable } from "../text/lines.ts";

const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };
const QUOTED = /^"(?:[^"\\]|\\.)*"/;
const DATE = /(?<! ) +(?=\d{4}-\d\d-\d\d \d\d:|[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]\d \d\d:)/;
const BACKUP = /(\.(orig|original|old|bak|new|patched|modified)|~)$/;

/** Quotes a path as git does. It also quotes a path with a space, because GNU patch needs that. */
export function quote(path: string): string {
  const bytes = Buffer.from(path).toString("latin1");
  const escaped = bytes
    .replace(/["\\]/g, "\\$&")
    .replace(/[^ -~]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`);
  return escaped === bytes && !bytes.includes(" ") ? bytes : `"${escaped}"`;
}

export function unquote(text: string): string {
  const [quoted] = QUOTED.exec(text) ?? [];
  if (quoted === undefined) return readable(text);
  const decode = (_: string, code: string): string =>
    code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code);
  return readable(quoted.slice(1, -1).replace(/\\([0-3][0-7]{2}|.)/g, decode));
}

export interface FileLabel {
  /** The file's name, or undefined for `/dev/null`. */
  readonly name: string | undefined;
  /** Whether the date is the start of 1970, which is how `diff -N` marks a missing file. */
  readonly epoch: boolean;
  /** The date or remark after the name, as written. */
  readonly rest: string;
}

/** Reads what follows `--- `, `+++ ` or `*** `. */
export function readLabel(text: string): FileLabel {
  const written =
    QUOTED.exec(text)?.[0] ?? text.split(text.includes("\t") ? "\t" : DATE)[0]?.replace(/(?<! ) +$/, "") ?? "";
  const rest = text.slice(written.length);
  const name = unquote(written);
  return { name: name === "/dev/null" ? undefined : name, epoch: isEpoch(rest), rest };
}

function isEpoch(date: string): boolean {
  const [, day, time, zone = "+0000"] =
    /(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)(?:\.0+)?(?: ([+-]\d{4}))?$/.exec(date) ?? [];
  if (day === undefined) return /Jan +1 00:00:00 1970$/.test(date);
  return Date.parse(`${day}T${time}${zone.slice(0, 3)}:${zone.slice(3)}`) === 0;
}

/** Splits what follows `diff --git `. git does not quote spaces, but both names of one file are equally long. */
export function readGitNames(text: string): [string, string] {
  const gap = [QUOTED.exec(text)?.[0].length, text.indexOf(' "'), (text.length - 1) / 2, text.indexOf(" b/")].find(
    (at) => at !== undefined && text[at] === " ",
  );
  const at = gap ?? text.indexOf(" ");
  return [unquote(text.slice(0, at)), unquote(text.slice(at + 1))];
}

/** Returns the path that a header's two names both refer to, or nothing if they name different files. */
export function commonName(oldName: string, newName: string): string | undefined {
  if (oldName === newName) return oldName;
  const hasSides = oldName.startsWith("a/") && newName.startsWith("b/");
  const [a, b] = hasSides ? [oldName.slice(2), newName.slice(2)] : [oldName, newName];
  if (a === b || a.replace(BACKUP, "") === b) return b;
  if (a.replace(BACKUP, "") === b.replace(BACKUP, "")) return b.replace(BACKUP, "");
  if (hasSides) return undefined;

  // Two copies of a folder were compared, such as chart.orig/ and chart/.
  const [left, right] = [a.split("/"), b.split("/")];
  let shared = 0;
  while (shared < left.length && left.at(-1 - shared) === right.at(-1 - shared)) shared++;
  return shared > 0 ? right.slice(-shared).join("/") : undefined;
}
