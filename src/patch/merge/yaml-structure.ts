import { groupBy } from "../../base/lists.ts";
import { indentOf, type Lines, squeeze } from "../text/lines.ts";
import { columnOf, definedName, keyAndValue, startsDocument } from "../text/syntax.ts";
import { labelOf, pairItems } from "./items.ts";
import { fieldOf, isRecord, type YamlNode } from "./yaml-node.ts";

/** The structures of a merge's three sides and of its result. */
export type Structures = Readonly<Record<"base" | "ours" | "theirs" | "merged", YamlStructure>>;

/** The block structure of YAML, read from indentation alone so that it works on templates. */
export class YamlStructure {
  readonly #nodes: YamlNode[] = [];
  readonly #byLine = new Map<number, YamlNode[]>();
  #byAddress: Map<string, YamlNode[]> | undefined;

  /** With a `base`, each list item has the address that it has there, even if the item has changed. */
  constructor(lines: Lines, base?: YamlStructure) {
    const file = this.#add("file", -1, -2, undefined);
    let open = this.#add("document", -1, -1, file);
    let isInComment = false;
    for (const [line, text] of lines.entries()) {
      if (isInComment || /^[ \t]*\{\{-? *\/\*/.test(text)) {
        isInComment = !text.includes("*/");
        continue;
      }
      const define = definedName(text);
      if (define !== undefined || startsDocument(text)) open = this.#add("document", line, -1, file, define);
      else open = this.#addContent(line, text, open);
    }
    for (const node of this.#nodes) {
      if (node.kind === "document") node.label ||= documentLabel(node);
      node.address = addressOf(node);
      const items = node.children.filter(isRecord);
      if (items.length === 0) continue;
      if (base) labelLike(items, base.#itemsAt(node.address));
      else labelApart(items);
    }
  }

  /** Returns the nodes that start on a line, outermost first. */
  at(line: number): readonly YamlNode[] {
    return this.#byLine.get(line) ?? [];
  }

  /** Counts the nodes at an address. A node without children counts only if it is a key. */
  count(address: string): number {
    return this.#nodesAt(address).length;
  }

  /** Returns the items of the list at an address, or none if several lists are there. */
  #itemsAt(address: string): readonly YamlNode[] {
    const [list, other] = this.#nodesAt(address).filter(({ children }) => children.some(isRecord));
    return list && !other ? list.children.filter(isRecord) : [];
  }

  #nodesAt(address: string): readonly YamlNode[] {
    const counts = ({ kind, children }: YamlNode): boolean => kind === "key" || children.length > 0;
    this.#byAddress ??= groupBy(this.#nodes.filter(counts), (node) => node.address);
    return this.#byAddress.get(address) ?? [];
  }

  #addContent(line: number, text: string, open: YamlNode): YamlNode {
    const column = columnOf(text);
    if (column === undefined) return open;
    const content = text.slice(indentOf(text));
    const [dash = ""] = /^-(?: +|\r?\n|$)/.exec(content) ?? [];
    // A list's items may have the same column as its key.
    const holds = (node: YamlNode): boolean =>
      node.column < column || (node.column === column && dash !== "" && node.kind === "key");
    let parent = open;
    while (parent.parent && !holds(parent)) parent = parent.parent;

    const rest = content.slice(dash.length);
    const entry = keyAndValue(rest);
    if (dash !== "") {
      // A flag such as `--mtu=1400` is labelled without its value, so that two settings of it are recognised.
      const scalar = entry || /^[|>{[]/.test(rest) ? "" : squeeze(rest).replace(/^["']?(--[\w.-]+)=.*/, "$1");
      parent = this.#add("item", line, column, parent, scalar, "", rest);
      if (!entry) return parent;
    }
    return this.#add(entry ? "key" : "text", line, column + dash.length, parent, entry?.key, entry?.value, rest);
  }

  #add(
    kind: YamlNode["kind"],
    line: number,
    column: number,
    parent: YamlNode | undefined,
    label = "",
    value = "",
    text = "",
  ): YamlNode {
    const rank = parent?.children.length ?? 0;
    const node: YamlNode = { kind, line, column, label, address: "", value, text, parent, children: [], rank };
    parent?.children.push(node);
    this.#nodes.push(node);
    if (line >= 0) this.#byLine.set(line, [...this.at(line), node]);
    return node;
  }
}

function documentLabel(node: YamlNode): string {
  return [fieldOf(node, "kind")?.value, fieldOf(fieldOf(node, "metadata"), "name")?.value].filter(Boolean).join(" ");
}

/** Labels the items of a base by their subjects, and numbers those that a subject does not tell apart. */
function labelApart(items: readonly YamlNode[]): void {
  for (const [label, twins] of groupBy(items, labelOf)) {
    for (const [at, item] of twins.entries()) item.label = twins.length === 1 ? label : squeeze(`${label} #${at + 1}`);
  }
}

/** Gives each item the label of the old item that it is a version of, and no other item one of those labels. */
function labelLike(items: readonly YamlNode[], old: readonly YamlNode[]): void {
  const [pairs, taken] = [pairItems(old, items), new Set(old.map(({ label }) => label))];
  for (const item of items) {
    const own = labelOf(item);
    item.label = pairs.get(item)?.label ?? (taken.has(own) ? squeeze(`${own} (new)`) : own);
  }
}

function addressOf({ kind, label, parent }: YamlNode): string {
  const above = parent?.address ?? "";
  if (kind === "key") return above === "" ? label : `${above}.${label}`;
  return kind === "item" || label !== "" ? `${above}[${label}]` : above;
}

export function isYaml(path: string): boolean {
  return /\.(ya?ml|tpl|gotmpl)$/i.test(path);
}
