import { isAlias, isMap, isScalar, isSeq, type ParsedNode, type YAMLMap } from "yaml";
import { UsageError } from "../base/errors.ts";
import { isFields } from "../objects/object.ts";
import { YamlBudget } from "../objects/yaml-budget.ts";

/** An unquoted scalar. Whether it is text, a number or a boolean depends on the key that it belongs to. */
export class Unquoted {
  constructor(readonly text: string) {}

  toString(): string {
    return this.text;
  }
}

/**
 * Turns parsed nodes into values, and checks that aliases expand within the limits. An alias shares memory with its
 * anchor. The library's own conversion searches the whole file for each alias, and limits neither depth nor text.
 */
export function readContent(
  top: ParsedNode | null,
  text: string,
  placeAt: (offset: number) => string,
  markUnquoted: boolean,
): unknown {
  const anchors = new Map<string, unknown>();
  const budget = new YamlBudget();
  let offset = 0;
  const invalid = (node: ParsedNode, reason: string): UsageError =>
    new UsageError("invalid-yaml", `not valid YAML: ${reason}`, { place: placeAt(node.range[0]) });

  function read(node: ParsedNode | null, depth: number): unknown {
    if (node === null) return null;
    offset = node.range[0];
    if (isAlias(node)) {
      if (!anchors.has(node.source)) throw invalid(node, `no anchor &${node.source} ends above this alias`);
      budget.spendAll(anchors.get(node.source), depth);
      return anchors.get(node.source);
    }
    if (node.anchor) anchors.delete(node.anchor);
    let value: unknown;
    if (isMap(node)) value = readMap(node, depth + 1);
    else if (isSeq(node)) value = node.items.map((item) => read(item as ParsedNode, depth + 1));
    else value = markUnquoted && node.type === "PLAIN" && !node.tag ? new Unquoted(node.source) : node.value;
    // A later anchor of the same name, inside this node, wins.
    if (node.anchor && !anchors.has(node.anchor)) anchors.set(node.anchor, value);
    return value;
  }

  function readMap(map: YAMLMap.Parsed, depth: number): object {
    const entries = new Map<string, unknown>();
    const written = new Set<string>();
    for (const { key, value } of map.items) {
      if (isScalar(key) && key.type === "PLAIN" && key.source === "<<") {
        for (const source of [read(value, depth)].flat()) {
          if (!isFields(source) || source instanceof Unquoted) throw invalid(key, "<< takes a map or a list of maps");
          for (const [name, each] of Object.entries(source)) if (!entries.has(name)) entries.set(name, each);
        }
        continue;
      }
      if (isMap(key) || isSeq(key)) throw invalid(key, "a key is not text; is it a {{ template }}?");
      const name = String(read(key, depth));
      if (written.has(name)) throw invalid(key, `the key "${name}" is written twice`);
      written.add(name);
      entries.set(name, read(value, depth));
    }
    return Object.fromEntries(entries);
  }

  budget.startDocument(text, () => placeAt(offset));
  return read(top, 0);
}
