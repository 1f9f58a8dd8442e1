import { isAlias, isMap, isScalar, isSeq, type ParsedNode, type YAMLMap } from "yaml";
import { UsageError } from "../base/errors.ts";
import { isFields } from "../objects/object.ts";
import { YamlBudget } from "../objects/yaml-budget.ts";

/** An unquoted scalar. Whether it is text, a number or a boolean depends on the key that it belongs to. */
export class Unquoted {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  toString(): string {
    return this.text;
  }
}

/**
 * Turns parsed nodes into values, and checks that aliases expand within the limits. An alias shares memory with its
 * anchor. The library's own conversion searches the whole file for each alias, and limits neither depth nor text.
 */
export class ContentReader {
  private readonly anchors = new Map<string, unknown>();
  private readonly budget = new YamlBudget();
  private readonly placeAt: (offset: number) => string;
  private readonly marksUnquoted: boolean;
  private offset = 0;

  constructor(text: string, placeAt: (offset: number) => string, marksUnquoted: boolean) {
    this.placeAt = placeAt;
    this.marksUnquoted = marksUnquoted;
    this.budget.startDocument(text, () => placeAt(this.offset));
  }

  read(node: ParsedNode | null, depth = 0): unknown {
    if (node === null) return null;
    this.offset = node.range[0];
    if (isAlias(node)) {
      if (!this.anchors.has(node.source)) throw this.invalid(node, `no anchor &${node.source} ends above this alias`);
      this.budget.spendAll(this.anchors.get(node.source), depth);
      return this.anchors.get(node.source);
    }
    if (node.anchor) this.anchors.delete(node.anchor);
    let value: unknown;
    if (isMap(node)) value = this.readMap(node, depth + 1);
    else if (isSeq(node)) value = node.items.map((item) => this.read(item as ParsedNode, depth + 1));
    else value = this.marksUnquoted && node.type === "PLAIN" && !node.tag ? new Unquoted(node.source) : node.value;
    // A later anchor of the same name, inside this node, wins.
    if (node.anchor && !this.anchors.has(node.anchor)) this.anchors.set(node.anchor, value);
    return value;
  }

  private readMap(map: YAMLMap.Parsed, depth: number): object {
    const entries = new Map<string, unknown>();
    const written = new Set<string>();
    for (const { key, value } of map.items) {
      if (isScalar(key) && key.type === "PLAIN" && key.source === "<<") {
        for (const source of [this.read(value, depth)].flat()) {
          if (!isFields(source) || source instanceof Unquoted)
            throw this.invalid(key, "<< takes a map or a list of maps");
          for (const [name, each] of Object.entries(source)) if (!entries.has(name)) entries.set(name, each);
        }
        continue;
      }
      if (isMap(key) || isSeq(key)) throw this.invalid(key, "a key is not text; is it a {{ template }}?");
      const name = String(this.read(key, depth));
      if (written.has(name)) throw this.invalid(key, `the key "${name}" is written twice`);
      written.add(name);
      entries.set(name, this.read(value, depth));
    }
    return Object.fromEntries(entries);
  }

  private invalid(node: ParsedNode, reason: string): UsageError {
    return new UsageError("invalid-yaml", `not valid YAML: ${reason}`, { place: this.placeAt(node.range[0]) });
  }
}
