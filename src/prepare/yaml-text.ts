// Edits the text of one YAML document and keeps every other byte, including comments and formatting.
import { isDeepStrictEqual } from "node:util";
import yaml from "js-yaml";
import { type Document, isAlias, isCollection, isNode, isScalar, isSeq, type Node, parse, parseDocument } from "yaml";
import { KubegraftError, messageOf } from "../base/errors.ts";
import { assertWithin } from "../base/limits.ts";
import { type FieldPath, isFields, listAt, type Value } from "../objects/object.ts";
import { pasteHint } from "../objects/paste-hint.ts";
import { loadWithin, YamlBudget } from "../objects/yaml-budget.ts";
import { type FieldEdit, withEdits } from "./object-steps.ts";

interface TextSplice {
  readonly start: number;
  readonly end: number;
  /** The replacement. Without one, the range is cut out. */
  readonly text?: string;
}

/** Where a document starts, for errors. */
export interface YamlOrigin {
  readonly path: string;
  readonly line: number;
}

/** Parses one document with js-yaml. The slower `yaml` library parses only the documents that are edited. */
export function readDocument(text: string, { path, line }: YamlOrigin, budget = new YamlBudget()): Value | undefined {
  const place = `${path}:${line}`;
  assertWithin("documentBytes", text.length, "this document", place);
  try {
    // A `%` directive is dropped: splitting has parted it from its document, and it does not parse alone.
    return loadWithin(budget, text.replace(/^%.*/gm, ""), place, { json: true }) as Value | undefined;
  } catch (error) {
    if (error instanceof KubegraftError) throw error;
    const known = error instanceof yaml.YAMLException ? error : undefined;
    const where = `${path}:${line + (known?.mark?.line ?? 0)}`;
    throw new KubegraftError("bad-yaml", `${where} is not valid YAML: ${known?.reason ?? messageOf(error)}`, {
      hint: pasteHint(text) ?? "If the file is not a manifest, `remove` it in an earlier step.",
    });
  }
}

export function setScalars(text: string, edits: readonly FieldEdit[], origin: YamlOrigin): string {
  const document = parseText(text);
  const splices = edits.flatMap(({ path, value }): TextSplice[] => {
    const node = nodeAt(document, path);
    if (!node?.range) return [];
    const [start, end] = node.range;
    const source = text.slice(start, end);
    const old = isScalar(node) ? String(node.value) : undefined;
    // A new value such as `123` or `no` needs quotes, even if the old value had none.
    const keepsStyle = (isScalar(node) && node.type !== "PLAIN") || readsAsText(value);
    const inPlace = old !== undefined && source.includes(old) && keepsStyle;
    return [{ start, end, text: inPlace ? source.replace(old, () => value) : JSON.stringify(value) }];
  });
  const result = spliced(text, splices);
  const expected = withEdits(readDocument(text, origin) ?? null, edits);
  return verified(result, origin, (value) => isDeepStrictEqual(value, expected));
}

/** Removes the chosen items of the list under a top-level key. */
export function removeItems(text: string, key: string, indexes: ReadonlySet<number>, origin: YamlOrigin): string {
  const list = nodeAt(parseText(text), [key]);
  const cuts = isSeq(list) ? (list.flow ? flowItems(list.items, indexes) : blockItems(text, list, indexes)) : [];
  const before = readDocument(text, origin);
  const items = listAt(before, key).filter((_, index) => !indexes.has(index));
  const lacksOnlyThem = (value: Value | undefined): boolean =>
    isFields(value) &&
    isFields(before) &&
    isDeepStrictEqual({ ...value, [key]: value[key] ?? [] }, { ...before, [key]: items });
  return verified(spliced(text, cuts), origin, lacksOnlyThem);
}

function parseText(text: string): Document {
  return parseDocument(text, { keepSourceTokens: true, uniqueKeys: false });
}

function readsAsText(value: string): boolean {
  return (["1.1", "1.2"] as const).every((version) => parse(value, { version }) === value);
}

/** Finds the node at a path. Aliases along the path are followed, but an alias at its end is returned as it is. */
function nodeAt(document: Document, path: FieldPath): Node | undefined {
  let node: unknown = document.contents;
  for (const key of path) {
    const parent = isAlias(node) ? node.resolve(document) : node;
    node = isCollection(parent) ? parent.get(key, true) : undefined;
  }
  return isNode(node) ? node : undefined;
}

/** Returns each item's range: whole lines, from its dash on. Comments and blank lines between items are left out. */
function blockItems(text: string, list: Node, indexes: ReadonlySet<number>): TextSplice[] {
  const items = list.srcToken?.type === "block-seq" ? list.srcToken.items : [];
  const dashes = items.flatMap(({ start }) => start.filter(({ type }) => type === "seq-item-ind"));
  return dashes.flatMap(({ offset }, index) => {
    if (!indexes.has(index)) return [];
    const start = text.lastIndexOf("\n", offset) + 1;
    const line = /([ \t]*)([^\n]*)(\n|$)/y;
    line.lastIndex = start;
    line.exec(text);
    let end = line.lastIndex;
    while (line.lastIndex < text.length) {
      const [, indentation = "", rest = ""] = line.exec(text) ?? [];
      if (rest.trim() !== "" && indentation.length > offset - start) end = line.lastIndex;
      else if (!/^(#|\s*$)/.test(rest)) break;
    }
    return { start, end };
  });
}

/** Returns each item's range with the comma after it, or with the comma before it if no kept item follows. */
function flowItems(items: readonly unknown[], indexes: ReadonlySet<number>): TextSplice[] {
  const ranges = items.map((item) => (isNode(item) && item.range) || [0, 0]);
  const lastKept = ranges.findLastIndex((_, index) => !indexes.has(index));
  return ranges.flatMap(([start = 0, end = 0], index) => {
    if (!indexes.has(index)) return [];
    if (index < lastKept) return { start, end: ranges[index + 1]?.[0] ?? end };
    return { start: ranges[index - 1]?.[1] ?? start, end };
  });
}

function spliced(text: string, splices: readonly TextSplice[]): string {
  // Two paths can lead to one node, through an alias.
  const ordered = [...new Map(splices.map((splice) => [splice.start, splice])).values()];
  const pieces: string[] = [];
  let position = 0;
  for (const splice of ordered.sort((a, b) => a.start - b.start)) {
    pieces.push(text.slice(position, splice.start), splice.text ?? "");
    position = splice.end;
  }
  return pieces.join("") + text.slice(position);
}

/** Parses the edited text again and checks it, because anchors and merge keys can spread an edit to other values. */
function verified(text: string, origin: YamlOrigin, isRight: (value: Value | undefined) => boolean): string {
  try {
    if (isRight(readDocument(text, origin))) return text;
  } catch (error) {
    if (!(error instanceof KubegraftError)) throw error;
  }
  const message = `${origin.path}:${origin.line} cannot be edited in place without changing something else`;
  throw new KubegraftError("step-failed", message, {
    hint: "It may share values through YAML anchors or repeat a key. Use a `replace` step or a patch instead.",
  });
}
