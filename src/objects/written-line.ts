import type { FieldPath } from "./object.ts";
import { inline } from "./write-yaml.ts";

/**
 * Finds the line of a key or item, counted from 1, without parsing. It relies on the layout of `writeYaml`, where each
 * step of a path is two columns deeper. Returns `undefined` if the path is absent or the layout differs.
 */
export function writtenLineOf(lines: readonly string[], path: FieldPath): number | undefined {
  let parent = 0;
  for (const [depth, step] of path.entries()) {
    const column = 2 * depth;
    const [head, skipped] = typeof step === "number" ? ["- ", step] : [`${inline(step)}:`, 0];
    let seen = 0;
    // An item's first child is on the item's own line.
    let at = typeof path[depth - 1] === "string" ? parent + 1 : parent;
    for (; ; at++) {
      const line = lines[at];
      if (line === undefined || (at > parent && /\S/.test(line.slice(0, column)))) return undefined;
      const isMatch = line.startsWith(head, column) && (head === "- " || !line[column + head.length]?.trim());
      if (isMatch && seen++ === skipped) break;
    }
    parent = at;
  }
  return parent + 1;
}
