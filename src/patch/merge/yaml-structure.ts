import { groupBy } from "../../base/lists.ts";
import { indentOf, type Lines, squeeze } from "../text/lines.ts";
import { columnOf, definedName, keyAndValue, startsDocument } from "../text/syntax.ts";

export interface YamlNode {
  /** A `define` counts as a document. `- name: x` is an item and, inside it, a key. */
  readonly kind: "file" | "document" | "item" | "key" | "text";
  /** The node's first line, or -1 for the file and for a document with no `---`. */
  readonly line: number;
  readonly column: number;
  /** What distinguishes the node from its siblings: a key, an item's name, or a document's kind and name. */
  label: string;
  /** The labels from the top down, such as `[Deployment web].spec.template.spec.containers[app]`. */
  address: string;
  /** The part of a key's value that is on the key's own line. */
  readonly value: string;
  readonly parent: YamlNode | undefined;
  readonly children: YamlNode[];
  /** The node's index among its parent's children. */
  readonly rank: number;
}

/** The block structure of YAML, read from indentation alone so that it works on templates. */
export class YamlStructure {
  readonly #nodes: YamlNode[] = [];
  readonly #byLine = new Map<number, YamlNode[]>();
  #byAddress: Map<string, YamlNode[]> | undefined;

  constructor(lines: Lines) {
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
      node.label ||= identityOf(node);
      node.address = addressOf(node);
    }
  }

  /** Returns the nodes that start on a line, outermost first. */
  at(line: number): readonly YamlNode[] {
    return this.#byLine.get(line) ?? [];
  }

  /** Counts the nodes at an address. A node without children counts only if it is a key. */
  count(address: string): number {
    const counts = ({ kind, children }: YamlNode): boolean => kind === "key" || children.length > 0;
    this.#byAddress ??= groupBy(this.#nodes.filter(counts), (node) => node.address);
    return this.#byAddress.get(address)?.length ?? 0;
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
      parent = this.#add("item", line, column, parent, scalar);
      if (!entry) return parent;
    }
    return this.#add(entry ? "key" : "text", line, column + dash.length, parent, entry?.key, entry?.value);
  }

  #add(
    kind: YamlNode["kind"],
    line: number,
    column: number,
    parent: YamlNode | undefined,
    label = "",
    value = "",
  ): YamlNode {
    const rank = parent?.children.length ?? 0;
    const node: YamlNode = { kind, line, column, label, address: "", value, parent, children: [], rank };
    parent?.children.push(node);
    this.#nodes.push(node);
    if (line >= 0) this.#byLine.set(line, [...this.at(line), node]);
    return node;
  }
}

function identityOf(node: YamlNode): string {
  const child = (parent: YamlNode | undefined, key: string): YamlNode | undefined =>
    parent?.children.find(({ kind, label }) => kind === "key" && label === key);
  if (node.kind === "item") return child(node, "name")?.value ?? "";
  if (node.kind !== "document") return "";
  return [child(node, "kind")?.value, child(child(node, "metadata"), "name")?.value].filter(Boolean).join(" ");
}

function addressOf({ kind, label, parent }: YamlNode): string {
  const above = parent?.address ?? "";
  if (kind === "key") return above === "" ? label : `${above}.${label}`;
  return kind === "item" || label !== "" ? `${above}[${label}]` : above;
}

export function isYaml(path: string): boolean {
  return /\.(ya?ml|tpl|gotmpl)$/i.test(path);
}
