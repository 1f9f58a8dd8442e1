export interface YamlNode {
  /** A `define` counts as a document. `- name: x` is an item and, inside it, a key. */
  readonly kind: "file" | "document" | "item" | "key" | "text";
  /** The node's first line, or -1 for the file and for a document with no `---`. */
  readonly line: number;
  readonly column: number;
  /** What distinguishes the node from its siblings: a key, an item's subject, or a document's kind and name. */
  label: string;
  /** The labels from the top down, such as `[Deployment web].spec.template.spec.containers[app]`. */
  address: string;
  /** The part of a key's value that is on the key's own line. */
  readonly value: string;
  /** The node's first line, without its margin. */
  readonly text: string;
  readonly parent: YamlNode | undefined;
  readonly children: YamlNode[];
  /** The node's index among its parent's children. */
  readonly rank: number;
}

/** Whether the node is a list item that has fields, unlike `- get`. */
export function isRecord({ kind, children }: YamlNode): boolean {
  return kind === "item" && children.some((child) => child.kind === "key");
}

/** Lists the records that a node is or lies in, innermost first. */
export function recordsAround(node: YamlNode | undefined): YamlNode[] {
  const records: YamlNode[] = [];
  for (let at = node; at; at = at.parent) if (isRecord(at)) records.push(at);
  return records;
}

export function fieldOf(node: YamlNode | undefined, key: string): YamlNode | undefined {
  return node?.children.find(({ kind, label }) => kind === "key" && label === key);
}

/** Yields a node and everything in it, in the order of the text. */
export function* nodesIn(root: YamlNode): Generator<YamlNode> {
  const pending = [root];
  for (let node = pending.pop(); node; node = pending.pop()) {
    yield node;
    for (const child of node.children.toReversed()) pending.push(child);
  }
}
