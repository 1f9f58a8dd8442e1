import type { FieldPath } from "./object.ts";
import { inline } from "./write-yaml.ts";

/**
 * The line of a key or item, from 1, in YAML as `writeYaml` lays it out: each step of a path is two columns deeper.
 * `undefined` if it is not there, or the layout is another.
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
