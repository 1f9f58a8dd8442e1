import yaml from "js-yaml";
import { KubegraftError } from "../base/errors.ts";
import { assertWithin, LIMITS, limitError } from "../base/limits.ts";
import { lineCount } from "../base/text.ts";
import { loadAll } from "./load-yaml.ts";
import { type Fields, isFields, setField, type Value } from "./object.ts";
import { pasteHint } from "./paste-hint.ts";
import { resolvePlain } from "./scalars.ts";
import { YamlBudget } from "./yaml-budget.ts";

export interface YamlDocument {
  readonly value: Value;
  /** Where the document starts, from 1. */
  readonly line: number;
  /** The first key that a map repeats. The last value wins, as it does in Helm. */
  readonly duplicateKey?: string;
}

/** A document's text, and the line of the stream that it starts on. */
export interface Chunk {
  readonly text: string;
  readonly line: number;
}

const MAP_AS_KEY = "a map is used as a key; is it a {{ template }}?";

/** Reads a YAML stream as Helm and kubectl do. Empty documents are skipped, and no two values share memory. */
export function readDocuments(text: string, place: string): YamlDocument[] {
  const budget = new YamlBudget();
  const documents: YamlDocument[] = [];
  for (const chunk of splitDocuments(text)) {
    for (const document of readChunk(chunk, (line) => `${place}:${line}`, budget)) documents.push(document);
  }
  return documents;
}

/** Splits at `---` lines before any parsing, as Kubernetes does. */
export function* splitDocuments(stream: string): Generator<Chunk> {
  const whole = stream.replace(/^\uFEFF/, "");
  const boundary = /\n\uFEFF?---(?=\s|$)/g;
  for (let [start, line] = [0, 1]; start < whole.length; ) {
    const end = (boundary.exec(whole)?.index ?? whole.length) + 1;
    const text = whole.slice(start, end);
    // A directive belongs to the document after it, and Kubernetes ignores it.
    const onlyDirectives = start === 0 && !/^[^%#\r\n]/m.test(text) && /^%/m.test(text);
    if (!onlyDirectives) yield { text, line };
    line += lineCount(text) - 1;
    start = end;
  }
}

/** `placeOf` turns a line of the stream into the place that an error names. */
export function readChunk(chunk: Chunk, placeOf: (line: number) => string, budget: YamlBudget): YamlDocument[] {
  assertWithin("documentBytes", chunk.text.length, "this document", placeOf(chunk.line));
  budget.startDocument(chunk.text, () => placeOf(chunk.line));
  try {
    const { values, duplicateKey } = parse(chunk.text);
    return values
      .filter((value) => value !== null && value !== undefined)
      .map((value) => ({
        value: expand(value, 0, "", budget),
        line: chunk.line,
        ...(duplicateKey === undefined ? {} : { duplicateKey }),
      }));
  } catch (error) {
    // js-yaml joins a list that is used as a key, aliases and all.
    if (error instanceof RangeError) throw limitError("yamlBytes", "the YAML", placeOf(chunk.line));
    if (!(error instanceof yaml.YAMLException)) throw error;
    const action = error.reason === MAP_AS_KEY ? chunk.text.search(/^[ -]*([^#\s]+: +)?\{\{/m) : 0;
    const place = placeOf(chunk.line + (error.mark?.line ?? lineCount(chunk.text.slice(0, Math.max(0, action))) - 1));
    if (error.reason.startsWith("nesting exceeded")) throw limitError("yamlLevels", "the YAML", place);
    // The library's own message quotes the text around the fault, which may be a Secret's.
    const reason = error.reason.replace(/(?<=^unidentified alias) .*/s, "");
    throw new KubegraftError("invalid-yaml", `not valid YAML: ${reason}`, { place, hint: pasteHint(chunk.text) });
  }
}

function parse(source: string): { values: unknown[]; duplicateKey?: string } {
  // To go-yaml these three are line breaks. Only the first has an exact equivalent here.
  const text = source.replaceAll("\u0085", "\n");
  if (/[\u2028\u2029]/.test(text) && /[ \t][\u2028\u2029]|[\u2028\u2029][ \t]/.test(text)) {
    throw new yaml.YAMLException("readers disagree on spaces beside U+2028 or U+2029; write them as \\L or \\P");
  }
  const options = {
    schema: SCHEMA,
    maxDepth: LIMITS.yamlLevels,
    listener: /!(!merge|(?<![^\s[{,]!)(?!\S))/.test(text) ? mendTag : undefined,
  };
  try {
    return { values: loadAll(text, options) };
  } catch (error) {
    if (!(error instanceof yaml.YAMLException) || error.reason !== "duplicated mapping key") throw error;
    const fromKey = error.mark.buffer.slice(error.mark.position, error.mark.position + 1024);
    const duplicateKey = /^\s*["']?(.*?)["']?\s*:(?:\s|$)/.exec(fromKey)?.[1] ?? "?";
    return { values: loadAll(text, { ...options, json: true }), duplicateKey };
  }
}

/**
 * An unquoted `<<`. go-yaml merges in written order, so a merge overrides the keys above it, which js-yaml's own
 * merge does not. Each one therefore becomes a unique key that keeps its place until `expand`.
 */
class MergeKey {
  static readonly PREFIX = "\0<<";
  private static count = 0;
  readonly [Symbol.toStringTag] = "MergeKey";

  toString(): string {
    return MergeKey.PREFIX + MergeKey.count++;
  }
}

/** Treats `!!merge <<` as a bare `<<`, which js-yaml would merge by its own rule, and a lone `!` as empty text. */
function mendTag(event: yaml.EventType, state: yaml.State & { tag?: string }): void {
  if (event !== "close") return;
  if (state.tag === "!") state.result ??= "";
  if (state.tag !== "tag:yaml.org,2002:merge") return;
  state.tag = "!";
  state.result = new MergeKey();
}

/** A scalar on the line below its tag arrives already resolved, so its text is lost. */
const isText = (data: unknown): boolean => data === null || typeof data === "string";

function tagged(name: string, accepts: (text: string) => boolean, construct: (text: string) => unknown): yaml.Type {
  return new yaml.Type(`tag:yaml.org,2002:${name}`, {
    kind: "scalar",
    resolve: (text) => accepts(String(text ?? "")),
    construct: (text) => construct(String(text ?? "")),
  });
}

const isNumber = (text: string): boolean => ["number", "bigint"].includes(typeof resolvePlain(text));
const isMergeKey = (text: string): boolean => text === "<<";

const SCHEMA = yaml.FAILSAFE_SCHEMA.extend({
  implicit: [
    new yaml.Type("!plain", {
      kind: "scalar",
      construct: (text) => (isMergeKey(text) ? new MergeKey() : resolvePlain(text ?? "")),
    }),
  ],
  explicit: [
    new yaml.Type("tag:yaml.org,2002:str", { kind: "scalar", resolve: isText, construct: (text) => text ?? "" }),
    tagged("int", isNumber, resolvePlain),
    tagged("float", isNumber, (text) => Number(resolvePlain(text))),
    tagged("bool", (text) => typeof resolvePlain(text) === "boolean", resolvePlain),
    tagged("null", (text) => resolvePlain(text) === null, resolvePlain),
    tagged(
      "binary",
      (text) => /^[A-Za-z0-9+/=\s]*$/.test(text),
      (text) => Buffer.from(text, "base64").toString(),
    ),
    // Any other tag is ignored.
    new yaml.Type("", { kind: "scalar", multi: true, resolve: isText, construct: (text) => text ?? "" }),
    new yaml.Type("", { kind: "sequence", multi: true }),
    new yaml.Type("", { kind: "mapping", multi: true }),
  ],
});

/** Copies a parsed value, expanding aliases and merges. */
function expand(value: unknown, depth: number, name: string, budget: YamlBudget): Value {
  budget.spend(value, depth, name);
  if (typeof value === "number" && !Number.isFinite(value)) {
    throw new yaml.YAMLException("Kubernetes has no .inf or .nan; quote it if it is text");
  }
  if (typeof value !== "object" || value === null) return value as Value;
  if (value instanceof MergeKey) return "<<";
  if (Array.isArray(value)) return value.map((item) => expand(item, depth + 1, "", budget));

  const fields: Fields = {};
  for (const key of Object.keys(value)) {
    const child = expand((value as Record<string, unknown>)[key], depth + 1, key, budget);
    if (key.startsWith(MergeKey.PREFIX)) mergeInto(fields, child);
    else if (key === "[object Object]") throw new yaml.YAMLException(MAP_AS_KEY);
    else setField(fields, key, child);
  }
  return fields;
}

function mergeInto(fields: Fields, merged: Value): void {
  // In a list of merges, the earlier map wins.
  for (const source of Array.isArray(merged) ? merged.toReversed() : [merged]) {
    if (!isFields(source)) throw new yaml.YAMLException("<< takes a map or a list of maps");
    for (const [key, value] of Object.entries(source)) setField(fields, key, value ?? null);
  }
}
