import { isCollection, isMap, isNode, isScalar, parseDocument } from "yaml";
import { type FieldPath, type Fields, isFields, type Value, valueAt } from "../../objects/object.ts";
import { readChunk, splitDocuments } from "../../objects/read-yaml.ts";
import { UsageError } from "../../project/errors.ts";
import { didYouMean } from "../../project/text.ts";

/** A value in a patch file that knows where it was written, for errors. */
export class Source {
  readonly value: Value | undefined;
  readonly #placeOf: (path: FieldPath) => string;

  private constructor(value: Value | undefined, placeOf: (path: FieldPath) => string) {
    this.value = value;
    this.#placeOf = placeOf;
  }

  /** One for each document of a YAML stream. `placeOfLine` turns a line of the text into `file:line`. */
  static read(text: string, placeOfLine: (line: number) => string): Source[] {
    return splitDocuments(text).flatMap((chunk) =>
      readChunk(chunk, placeOfLine).map(({ value, duplicateKey }) => {
        const lineOf = lineFinder(chunk.text);
        const source = new Source(value, (path) => placeOfLine(chunk.line + lineOf(path)));
        if (duplicateKey === undefined) return source;
        const hint = "Join the two, or start the second patch with a `---` line.";
        throw source.error(`the key "${duplicateKey}" is written twice, so the first would be lost`, hint);
      }),
    );
  }

  /** The documents in this value's own text. Text of several lines is taken to be a `|` block below its key. */
  embedded(text: string): Source[] {
    const shifted = (line: number): string => this.place.replace(/\d+$/, (start) => String(Number(start) + line));
    return Source.read(text, (line) => shifted(text.includes("\n") ? line : 0));
  }

  get place(): string {
    return this.#placeOf([]);
  }

  has(key: string): boolean {
    return valueAt(this.value, key) !== undefined;
  }

  at(step: string | number): Source {
    return new Source(valueAt(this.value, step), (path) => this.#placeOf([step, ...path]));
  }

  items(what: string): Source[] {
    if (!Array.isArray(this.value)) throw this.error(`${what} must be a list`);
    return this.value.map((_, index) => this.at(index));
  }

  /** The value as a map. Given `allowed`, it may have no other keys. */
  fields(what: string, allowed?: readonly string[]): Fields {
    if (!isFields(this.value)) throw this.error(`${what} must be a map`);
    const unknown = allowed && Object.keys(this.value).find((key) => !allowed.includes(key));
    if (allowed && unknown !== undefined) {
      throw this.at(unknown).error(`unknown key "${unknown}" in ${what}`, didYouMean(unknown, allowed));
    }
    return this.value;
  }

  text(what: string): string {
    if (typeof this.value === "string") return this.value;
    if (this.value === undefined || this.value === null) throw this.error(`${what} is missing`);
    throw this.error(`${what} must be text`, "Put it in quotes.");
  }

  error(message: string, hint?: string): UsageError {
    return new UsageError("invalid-patch", message, { place: this.place, hint });
  }
}

/** Gives the line, from 0, of the key or item at a path; or of the nearest one above it that is written. */
function lineFinder(text: string): (path: FieldPath) => number {
  const top = parseDocument(text, { uniqueKeys: false }).contents;
  return (path) => {
    let node: unknown = top;
    let offset = top?.range[0] ?? 0;
    for (const step of path) {
      const key = isMap(node)
        ? node.items.find((pair) => isScalar(pair.key) && pair.key.value === step)?.key
        : undefined;
      node = isCollection(node) ? node.get(step, true) : undefined;
      const start = key ?? node;
      if (isNode(start)) offset = start.range?.[0] ?? offset;
    }
    return text.slice(0, offset).split("\n").length - 1;
  };
}
