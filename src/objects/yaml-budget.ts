import yaml from "js-yaml";
import { LIMITS, type Limit, limitError } from "../base/limits.ts";
import { lineCount } from "../base/text.ts";
import { loadAll } from "./load-yaml.ts";

/**
 * A text shorter than this cannot hold enough values to fill the memory, so they are not counted while it is parsed.
 */
const COUNTED_FROM = 2 ** 22;

/**
 * Tracks how much more the YAML of one package or file may expand to. Its documents share one budget, because a
 * thousand small alias bombs do the harm of a large one.
 */
export class YamlBudget {
  #documents: number = LIMITS.yamlDocuments;
  #values: number = LIMITS.yamlValues;
  #bytes: number = LIMITS.yamlBytes;
  #aliased: number = LIMITS.aliasedValues;
  /** How many more values the document's own text could hold. Any beyond come from aliases. */
  #written = 0;
  #placeOf = (): string => "";

  startDocument(text: string, placeOf: () => string): void {
    this.#placeOf = placeOf;
    this.#written = text.length + 1;
    if (--this.#documents < 0) this.#refuse("yamlDocuments");
  }

  /** Charges for one value and its key, at the size that they would have when written out with indentation. */
  spend(value: unknown, depth: number, key = ""): void {
    if (depth > LIMITS.yamlLevels) this.#refuse("yamlLevels");
    if (--this.#values < 0) this.#refuse("yamlValues");
    if (--this.#written < 0 && --this.#aliased < 0) this.#refuse("aliasedValues");
    const lines = typeof value === "string" && depth > 8 ? lineCount(value) : 1;
    this.#bytes -= key.length + (typeof value === "string" ? value.length : 0) + 2 * depth * lines;
    if (this.#bytes < 0) this.#refuse("yamlBytes");
  }

  /** Charges for a parsed value and everything in it. What an alias shares is charged each time that it appears. */
  spendAll(value: unknown, depth = 0, key = ""): void {
    this.spend(value, depth, key);
    if (Array.isArray(value)) for (const item of value) this.spendAll(item, depth + 1);
    else if (typeof value === "object" && value !== null && !ArrayBuffer.isView(value)) {
      for (const name of Object.keys(value)) this.spendAll((value as Record<string, unknown>)[name], depth + 1, name);
    }
  }

  /** Returns a listener that stops js-yaml before a long text fills the memory. */
  watch(text: string): yaml.LoadOptions["listener"] {
    if (text.length < COUNTED_FROM) return undefined;
    // Keys are nodes too, and the parser may open a value twice.
    let nodes = 3 * this.#values;
    return (event) => {
      if (event === "open" && --nodes < 0) this.#refuse("yamlValues");
    };
  }

  #refuse(limit: Limit): never {
    throw limitError(limit, "the YAML", this.#placeOf());
  }
}

/** Parses one document within the limits, by js-yaml's own rules and not by Helm's. */
export function loadWithin(budget: YamlBudget, text: string, place: string, options: yaml.LoadOptions): unknown {
  budget.startDocument(text, () => place);
  const bounds = { maxDepth: LIMITS.yamlLevels, listener: budget.watch(text) };
  const [value, ...others] = loadAll(text, { ...options, ...bounds });
  if (others.length > 0) throw new yaml.YAMLException("expected a single document in the stream, but found more");
  budget.spendAll(value);
  return value;
}
