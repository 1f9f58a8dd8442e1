import yaml from "js-yaml";
import { KubegraftError } from "../project/errors.ts";
import { type Fields, isFields, setField, type Value } from "./object.ts";
import { resolvePlain } from "./scalars.ts";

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

const MAX_DEPTH = 200;
/** How many values aliases may add to one document. */
const MAX_ALIASED_VALUES = 1_000_000;

/** Reads a YAML stream as Helm and kubectl do. Empty documents are skipped, and no two values share memory. */
export function readDocuments(text: string, place: string): YamlDocument[] {
  return splitDocuments(text).flatMap((chunk) => readChunk(chunk, (line) => `${place}:${line}`));
}

/** Splits at `---` lines before any parsing, as Kubernetes does. */
export function splitDocuments(stream: string): Chunk[] {
  const chunks: Chunk[] = [];
  let line = 1;
  const whole = stream.replace(/^\uFEFF/, "");
  const starts = [0, ...[...whole.matchAll(/\n\uFEFF?---(?=\s|$)/g)].map(({ index }) => index + 1)];
  for (const text of starts.map((start, index) => whole.slice(start, starts[index + 1]))) {
    // A directive belongs to the document after it, and Kubernetes ignores it.
    const onlyDirectives = chunks.length === 0 && !/^[^%#\r\n]/m.test(text) && /^%/m.test(text);
    if (!onlyDirectives) chunks.push({ text, line });
    for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) line++;
  }
  return chunks;
}

/** `placeOf` turns a line of the stream into the place that an error names. */
export function readChunk(chunk: Chunk, placeOf: (line: number) => string): YamlDocument[] {
  try {
    const { values, duplicateKey } = parse(chunk.text);
    return values
      .filter((value) => value !== null && value !== undefined)
      .map((value) => ({
        value: expand(value, 0, { left: chunk.text.length + MAX_ALIASED_VALUES }),
        line: chunk.line,
        ...(duplicateKey === undefined ? {} : { duplicateKey }),
      }));
  } catch (error) {
    if (!(error instanceof yaml.YAMLException)) throw error;
    // The library's own message quotes the text around the fault, which may be a Secret's.
    throw new KubegraftError("invalid-yaml", `not valid YAML: ${error.reason}`, {
      place: placeOf(chunk.line + (error.mark?.line ?? 0)),
    });
  }
}

function parse(source: string): { values: unknown[]; duplicateKey?: string } {
  // To go-yaml these three are line breaks. Only the first has an exact equivalent here.
  const text = source.replaceAll("\u0085", "\n");
  if (/[\u2028\u2029]/.test(text) && /[ \t][\u2028\u2029]|[\u2028\u2029][ \t]/.test(text)) {
    throw new yaml.YAMLException("readers disagree on spaces beside U+2028 or U+2029; write them as \\L or \\P");
  }
  const options = { schema: SCHEMA, maxDepth: MAX_DEPTH, listener: text.includes("!!merge") ? untagMerge : undefined };
  try {
    return { values: yaml.loadAll(text, null, options) };
  } catch (error) {
    if (!(error instanceof yaml.YAMLException) || error.reason !== "duplicated mapping key") throw error;
    const fromKey = error.mark.buffer.slice(error.mark.position);
    const duplicateKey = /^\s*["']?(.*?)["']?\s*:(?:\s|$)/.exec(fromKey)?.[1] ?? "?";
    return { values: yaml.loadAll(text, null, { ...options, json: true }), duplicateKey };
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

/** Treats `!!merge <<` as a bare `<<`; js-yaml would merge by its own rule on seeing the tag. */
function untagMerge(event: yaml.EventType, state: yaml.State & { tag?: string }): void {
  if (event !== "close" || state.tag !== "tag:yaml.org,2002:merge") return;
  state.tag = "!";
  state.result = new MergeKey();
}

function tagged(name: string, accepts: (text: string) => boolean, construct: (text: string) => unknown): yaml.Type {
  return new yaml.Type(`tag:yaml.org,2002:${name}`, {
    kind: "scalar",
    resolve: (text) => accepts(text ?? ""),
    construct: (text) => construct(text ?? ""),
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
    new yaml.Type("", { kind: "scalar", multi: true, construct: (text) => text ?? "" }),
    new yaml.Type("", { kind: "sequence", multi: true }),
    new yaml.Type("", { kind: "mapping", multi: true }),
  ],
});

/** Copies a parsed value, expanding aliases and merges. */
function expand(value: unknown, depth: number, budget: { left: number }): Value {
  if (--budget.left < 0) throw new yaml.YAMLException(`aliases expand to over ${MAX_ALIASED_VALUES} values`);
  if (depth > MAX_DEPTH) throw new yaml.YAMLException(`nesting is deeper than ${MAX_DEPTH} levels`);
  if (typeof value === "number" && !Number.isFinite(value)) {
    throw new yaml.YAMLException("Kubernetes has no .inf or .nan; quote it if it is text");
  }
  if (typeof value !== "object" || value === null) return value as Value;
  if (value instanceof MergeKey) return "<<";
  if (Array.isArray(value)) return value.map((item) => expand(item, depth + 1, budget));

  const fields: Fields = {};
  for (const key of Object.keys(value)) {
    const child = expand((value as Record<string, unknown>)[key], depth + 1, budget);
    if (key.startsWith(MergeKey.PREFIX)) mergeInto(fields, child);
    else if (key === "[object Object]") throw new yaml.YAMLException("a map is used as a key; is it a {{ template }}?");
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
