import { isAlias, isMap, isScalar, type ParsedNode, parseDocument, type YAMLMap } from "yaml";
import { isSafePlain } from "../objects/scalars.ts";

/**
 * Sets one text value in YAML source by splicing, so that every other byte stays. A scalar along the path becomes a
 * map. Anchors can make an edit reach further than its path, so the caller must check the result.
 */
export function withSetting(source: string, path: readonly string[], value: string): string | undefined {
  const newline = source.includes("\r\n") ? "\r\n" : "\n";
  const scalar = isSafePlain(value) && !/[[\]{},]/.test(value) ? value : JSON.stringify(value);
  const inline = ([key, ...rest]: readonly string[]): string =>
    `${key}: ${rest.length > 0 ? `{ ${inline(rest)} }` : scalar}`;
  const lines = (keys: readonly string[], depth: number): string =>
    `${keys.map((key, index) => `${" ".repeat(depth + 2 * index)}${key}:`).join(newline)} ${scalar}${newline}`;

  const text = source.replace(/(?<=[^\n])$/, newline);
  const splice = (start: number, end: number, insert: string): string =>
    text.slice(0, start) + insert + text.slice(end);
  const columnOf = (offset: number): number => offset - text.lastIndexOf("\n", offset) - 1;
  const lineEnd = (offset: number): number => text.indexOf("\n", offset - 1) + 1;

  const add = (map: YAMLMap.Parsed, keys: readonly string[]): string => {
    const [start, end] = map.range;
    if (!map.flow) return splice(lineEnd(end), lineEnd(end), lines(keys, columnOf(start)));
    return splice(start + 1, start + 1, ` ${inline(keys)}${map.items.length > 0 ? "," : " "}`);
  };

  const set = (map: YAMLMap.Parsed, [name, ...rest]: readonly string[]): string | undefined => {
    const pair = map.items.find(({ key }) => isScalar(key) && key.value === name);
    if (pair === undefined) return add(map, [name as string, ...rest]);
    const node: ParsedNode | null = pair.value;
    if (node === null) return undefined;
    if (isMap(node) && rest.length > 0) return set(node, rest);

    const [start, end] = node.range;
    // An empty value starts right at its colon or its comment, and a block scalar's range includes its line end.
    const [head, written] = [text.slice(0, start).replace(/(?<![ \t])[ \t]+$/, ""), text.slice(start, end).trimEnd()];
    const tail = text.slice(start + written.length).replace(/^#/, " #");
    if (rest.length === 0) return `${head} ${scalar}${tail}`;
    if (isAlias(node)) return `${head} { <<: ${written}, ${inline(rest)} }${tail}`;
    if (map.flow) return `${head} { ${inline(rest)} }${tail}`;
    const below = tail.indexOf("\n") + 1;
    return head + tail.slice(0, below) + lines(rest, columnOf(pair.key.range[0]) + 2) + tail.slice(below);
  };

  const top = parseDocument(text, { schema: "failsafe", uniqueKeys: false }).contents;
  return isMap(top) ? set(top, path) : text + lines(path, 0);
}
