import { indentOf, type Lines, squeeze } from "../text/lines.ts";
import { columnOf, definedName, keyAndValue, startsDocument } from "../text/syntax.ts";

export interface Node {
  /** A `define` counts as a document. `- name: x` is an item and, inside it, a key. */
  readonly kind: "file" | "document" | "item" | "key" | "text";
  /** The first line, or -1 for the file and for a document with no `---`. */
  readonly line: number;
  readonly column: number;
  /** What tells the node from its siblings, if anything does: a key, an item's name, a document's kind and name. */
  label: string;
  /** Such as `[Deployment web].spec.template.spec.containers[app]`. */
  address: string;
  /** A key's value on its own line. */
  readonly value: string;
  readonly parent: Node | undefined;
  readonly children: Node[];
  /** Its place among its parent's children. */
  readonly rank: number;
}

/** The block structure of YAML, read from indentation alone so that it works on templates. */
export class Outline {
  readonly #nodes: Node[] = [];
  readonly #byLine = new Map<number, Node[]>();
  #addresses: Map<string, number> | undefined;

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

  /** The nodes that start on a line, outermost first. */
  at(line: number): readonly Node[] {
    return this.#byLine.get(line) ?? [];
  }

  /** How many nodes have the address. */
  count(address: string): number {
    if (!this.#addresses) {
      this.#addresses = new Map();
      for (const node of this.#nodes) {
        if (node.children.length === 0 && node.kind !== "key") continue;
        this.#addresses.set(node.address, (this.#addresses.get(node.address) ?? 0) + 1);
      }
    }
    return this.#addresses.get(address) ?? 0;
  }

  #addContent(line: number, text: string, open: Node): Node {
    const column = columnOf(text);
    if (column === undefined) return open;
    const content = text.slice(indentOf(text));
    const [dash = ""] = /^-(?: +|\r?\n|$)/.exec(content) ?? [];
    // A list may stand at its key's own column.
    const holds = (node: Node): boolean =>
      node.column < column || (node.column === column && dash !== "" && node.kind === "key");
    let parent = open;
    while (parent.parent && !holds(parent)) parent = parent.parent;

    const rest = content.slice(dash.length);
    const entry = keyAndValue(rest);
    if (dash !== "") {
      // A flag is the same flag whatever its value.
      const scalar = entry || /^[|>{[]/.test(rest) ? "" : squeeze(rest).replace(/^["']?(--[\w.-]+)=.*/, "$1");
      parent = this.#add("item", line, column, parent, scalar);
      if (!entry) return parent;
    }
    return this.#add(entry ? "key" : "text", line, column + dash.length, parent, entry?.key, entry?.value);
  }

  #add(kind: Node["kind"], line: number, column: number, parent: Node | undefined, label = "", value = ""): Node {
    const rank = parent?.children.length ?? 0;
    const node: Node = { kind, line, column, label, address: "", value, parent, children: [], rank };
    parent?.children.push(node);
    this.#nodes.push(node);
    if (line >= 0) this.#byLine.set(line, [...this.at(line), node]);
    return node;
  }
}

function identityOf(node: Node): string {
  const child = (parent: Node | undefined, key: string): Node | undefined =>
    parent?.children.find(({ kind, label }) => kind === "key" && label === key);
  if (node.kind === "item") return child(node, "name")?.value ?? "";
  if (node.kind !== "document") return "";
  return [child(node, "kind")?.value, child(child(node, "metadata"), "name")?.value].filter(Boolean).join(" ");
}

function addressOf({ kind, label, parent }: Node): string {
  const above = parent?.address ?? "";
  if (kind === "key") return above === "" ? label : `${above}.${label}`;
  return kind === "item" || label !== "" ? `${above}[${label}]` : above;
}

export function isYaml(path: string): boolean {
  return /\.(ya?ml|tpl|gotmpl)$/i.test(path);
}
