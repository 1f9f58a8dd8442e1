import { randomUUID } from "node:crypto";
import yaml from "js-yaml";

/** A line that ends in a dash with nothing after it but a comment. */
const BARE_DASH = /^ *(?:- +){0,200}-(?=[ \t]*\r?$|[ \t]+#)/gm;
/** A much faster test that rules out most texts before `BARE_DASH` is tried. */
const MAY_HAVE_BARE_DASH = /-(?<= -)(?:[ \t]*\r?\n|[ \t]+#)/;
const NEXT_CONTENT = /^( *)([^\s#])/gm;

/**
 * Calls js-yaml's `loadAll`, and works around a bug that real files meet: after an empty list item, js-yaml puts the
 * next item in the same list, even if it belongs to an outer one. So each such empty item gets a filler word before
 * parsing. The word is removed afterwards, also from block text in which the dash was not an item at all.
 */
export function loadAll(text: string, options: yaml.LoadOptions): unknown[] {
  if (!MAY_HAVE_BARE_DASH.test(text)) return yaml.loadAll(text, null, options);
  let filler: string | undefined;
  const next = new RegExp(NEXT_CONTENT);
  const filled = text.replace(BARE_DASH, (line, offset: number) => {
    next.lastIndex = offset + line.length;
    const [, indentation = "", first] = next.exec(text) ?? [];
    if (first !== "-" || indentation.length >= line.length - 1) return line;
    filler ??= `empty${randomUUID()}`;
    return `${line} ${filler}`;
  });
  const documents = yaml.loadAll(filled, null, options);
  if (filler !== undefined) removeFiller(documents, filler, new Set());
  return documents;
}

function removeFiller(parent: object, filler: string, seen: Set<object>): void {
  // Aliases share memory, and may form a cycle.
  seen.add(parent);
  for (const [key, value] of Object.entries(parent)) {
    if (typeof value === "string" && value.includes(filler))
      Reflect.set(parent, key, value === filler ? null : value.replaceAll(` ${filler}`, ""));
    else if (typeof value === "object" && value !== null && !seen.has(value)) removeFiller(value, filler, seen);
  }
}
