import { KubegraftError } from "../base/errors.ts";
import { type Fields, isFields, type Value } from "./object.ts";
import { isSafePlain } from "./scalars.ts";

const LEADING_KEYS = ["apiVersion", "kind", "metadata"];
/** YAML allows 1024 characters before a key needs the `? ` form; some readers count bytes. */
const MAX_SIMPLE_KEY = 250;

/** Characters that some reader refuses, or takes for a line break. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the point
const SPECIAL = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

/**
 * The canonical text of a value: sorted keys, no anchors or folded lines, and no scalar that two readers take
 * differently. Stock writers quote by one schema only, and so corrupt strings such as `0o644` and `0X1F`.
 * Users' `# kept:` records are digests of this text, so a change to it would stop their renders.
 */
export function writeYaml(value: Value): string {
  const out: string[] = [];
  if (isFields(value) && keysOf(value).length > 0) {
    const keys = keysOf(value);
    const ordered = new Set([...LEADING_KEYS.filter((key) => keys.includes(key)), ...keys]);
    writeFields(out, value, [...ordered], "", "");
  } else if (Array.isArray(value) && value.length > 0) writeItems(out, value, "", "");
  else out.push(scalar(value, "  "), "\n");
  return out.join("");
}

/** kustomize prints by way of JSON, which loses or refuses DEL, C1 controls, a `<<` key and very long keys. */
export function troublesKustomize(written: string): boolean {
  if (!["\\u", '"<<"', "? "].some((sign) => written.includes(sign))) return false;
  return /[^\\](\\\\)*\\u(007f|00[89].|fff[ef])|^[ -]*("<<":|\? .{1000})/m.test(written);
}

function keysOf(fields: Fields): string[] {
  return Object.keys(fields)
    .filter((key) => fields[key] !== undefined)
    .sort();
}

/** `lead` starts the first line, which may follow a dash; `indent` starts the others. */
function writeFields(out: string[], fields: Fields, keys: readonly string[], lead: string, indent: string): void {
  const deeper = `${indent}  `;
  let start = lead;
  for (const key of keys) {
    const name = inline(key);
    const head = name.length > MAX_SIMPLE_KEY ? `${start}? ${name}\n${indent}:` : `${start}${name}:`;
    const value = fields[key] ?? null;
    const inner = isFields(value) ? keysOf(value) : [];
    if (isFields(value) && inner.length > 0) writeFields(out, value, inner, `${head}\n${deeper}`, deeper);
    else if (Array.isArray(value) && value.length > 0) writeItems(out, value, `${head}\n${deeper}`, deeper);
    else out.push(`${head} ${scalar(value, deeper)}\n`);
    start = indent;
  }
}

function writeItems(out: string[], items: readonly Value[], lead: string, indent: string): void {
  const deeper = `${indent}  `;
  let start = lead;
  for (const item of items) {
    const inner = isFields(item) ? keysOf(item) : [];
    if (isFields(item) && inner.length > 0) writeFields(out, item, inner, `${start}- `, deeper);
    else if (Array.isArray(item) && item.length > 0) writeItems(out, item, `${start}- `, deeper);
    else out.push(`${start}- ${scalar(item ?? null, deeper)}\n`);
    start = indent;
  }
}

function scalar(value: Value, indent: string): string {
  if (typeof value === "string") return fitsBlock(value) ? block(value, indent) : inline(value);
  if (typeof value === "number") return number(value);
  if (Array.isArray(value)) return "[]";
  // The Kubernetes client's types lead an app to set one.
  if (value instanceof Date) return inline(value.toISOString());
  return isFields(value) ? "{}" : String(value);
}

function number(value: number): string {
  if (!Number.isFinite(value)) throw new KubegraftError("invalid-value", `Kubernetes has no number ${value}`);
  const text = Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential() : String(value);
  // YAML 1.1 wants a point before an exponent.
  return text.replace(/^(-?\d+)e/, "$1.0e");
}

/** The `\uXXXX` form, which YAML and JSON share. */
export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** A key, or text that stays on one line. */
export function inline(text: string): string {
  if (isSafePlain(text)) return text;
  return JSON.stringify(text).replace(SPECIAL, unicodeEscape);
}

/** Whether a literal block holds the text exactly. Readers differ on a block whose first text is a tab. */
function fitsBlock(text: string): boolean {
  return text.includes("\n") && text.search(SPECIAL) < 0 && /^\n* *[^\s]/.test(text) && !/\n[ \t]+\n*$/.test(text);
}

function block(text: string, indent: string): string {
  const indentation = /^\n* /.test(text) ? "2" : "";
  const chomping = text.endsWith("\n\n") ? "+" : text.endsWith("\n") ? "" : "-";
  const lines = text.endsWith("\n") ? text.slice(0, -1) : text;
  return `|${indentation}${chomping}\n${lines.replace(/^(?=.)/gm, indent)}`;
}
