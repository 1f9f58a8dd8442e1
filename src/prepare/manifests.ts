import { openText } from "../base/file-text.ts";
import { LIMITS } from "../base/limits.ts";
import type { Tree } from "../base/tree.ts";
import { type FieldPath, isFields, type KubeObject, listAt, textAt, type Value } from "../objects/object.ts";
import { YamlBudget } from "../objects/yaml-budget.ts";
import { dropsObject, matchedNoObject, namespaceEdits, type ObjectStep } from "./object-steps.ts";
import { readDocument, removeItems, setScalars, type YamlOrigin } from "./yaml-text.ts";

interface ManifestObject {
  readonly object: KubeObject;
  /** The object's path within a `List`, or empty if the object is the whole document. */
  readonly path: FieldPath;
}

/** Matches before each `---` line and after each `...` line. */
const DOCUMENT_BOUNDARY = /(?<=\n)(?=---(?:\s|$))|(?<=\n\.\.\.\r?\n)/;

/** Applies an object step to the text of plain manifests, so that text patches still fit afterwards. */
export function editManifests(tree: Tree, step: ObjectStep): Tree {
  const result = new Map(tree);
  const seen: KubeObject[] = [];
  const budget = new YamlBudget();
  let matched = false;

  for (const [path, file] of tree) {
    const source = /\.(ya?ml|json)$/i.test(path) ? openText(file) : undefined;
    if (source === undefined) continue;
    let line = 1;
    // The split stops one piece beyond the limit, so the budget refuses a file with too many documents.
    const documents = source.text.split(DOCUMENT_BOUNDARY, LIMITS.yamlDocuments + 1).map((document) => {
      const origin = { path, line };
      line += document.split("\n").length - 1;
      const found = objectsIn(readDocument(document, origin, budget), []);
      for (const { object } of found) seen.push(object);
      return editDocument(document, found, step, origin);
    });
    const text = documents.join("");
    if (text === source.text) continue;
    matched = true;
    if (documents.every(isBlank)) result.delete(path);
    else result.set(path, source.withText(text));
  }
  if (!matched) throw matchedNoObject(step, seen);
  return result;
}

function objectsIn(value: Value | undefined, path: FieldPath): ManifestObject[] {
  if (!isFields(value) || typeof value.kind !== "string" || typeof value.apiVersion !== "string") return [];
  if (path.length === 0 && value.kind.endsWith("List") && Array.isArray(value.items))
    return listAt(value, "items").flatMap((item, index) => objectsIn(item, ["items", index]));
  return textAt(value, "metadata", "name") === undefined ? [] : [{ object: value as KubeObject, path }];
}

function editDocument(text: string, found: readonly ManifestObject[], step: ObjectStep, origin: YamlOrigin): string {
  if ("moveNamespace" in step) {
    const edits = found.flatMap(({ object, path }) =>
      namespaceEdits(object, step).map((edit) => ({ ...edit, path: [...path, ...edit.path] })),
    );
    return edits.length === 0 ? text : setScalars(text, edits, origin);
  }
  const dropped = found.filter(({ object }) => dropsObject(step, object));
  if (dropped.length === 0) return text;
  if (dropped.length < found.length)
    return removeItems(text, "items", new Set(dropped.map(({ path }) => Number(path[1]))), origin);
  // Comments at the very top are kept, because they are about the whole file: most often its licence.
  return origin.line === 1 ? (/^([ \t\r]*(#.*\r?)?\n)*/.exec(text)?.[0] ?? "") : "";
}

function isBlank(document: string): boolean {
  return document.split("\n").every((line) => /^(---|\.\.\.)?\s*(#.*\s*)?$/.test(line));
}
