import { UsageError } from "../../base/errors.ts";
import { closeTo, didYouMean } from "../../base/text.ts";
import { type FieldPath, type Fields, isFields, type Value, valueAt } from "../../objects/object.ts";
import { PositionedYaml } from "../../objects/positions.ts";
import { readChunk, splitDocuments } from "../../objects/read-yaml.ts";
import { YamlBudget } from "../../objects/yaml-budget.ts";

/** A value in a patch file that knows where it was written, for errors. */
export class PatchNode {
  readonly #placeOf: (path: FieldPath) => string;
  readonly #budget: YamlBudget;

  private constructor(
    readonly value: Value | undefined,
    placeOf: (path: FieldPath) => string,
    budget: YamlBudget,
  ) {
    this.#placeOf = placeOf;
    this.#budget = budget;
  }

  /** Returns a node for each document of a YAML stream. `placeOfLine` turns a line of the text into `file:line`. */
  static read(text: string, placeOfLine: (line: number) => string, budget = new YamlBudget()): PatchNode[] {
    const nodes: PatchNode[] = [];
    for (const chunk of splitDocuments(text)) {
      const placeInChunk = (line: number): string => placeOfLine(chunk.line + line - 1);
      let positions: PositionedYaml | undefined;
      const placeOf = (path: FieldPath): string => {
        positions ??= new PositionedYaml(chunk.text, placeInChunk);
        return placeInChunk(positions.lineOf(path, positions.document.contents?.range[0]));
      };
      for (const { value, duplicateKey } of readChunk(chunk, placeOfLine, budget)) {
        const node = new PatchNode(value, placeOf, budget);
        if (duplicateKey !== undefined) {
          const hint = "Join the two, or start the second patch with a `---` line.";
          throw node.error(`the key "${duplicateKey}" is written twice, so the first would be lost`, hint);
        }
        nodes.push(node);
      }
    }
    return nodes;
  }

  /** Parses the YAML that this string value holds. Multi-line text is assumed to be a `|` block below its key. */
  embedded(text: string): PatchNode[] {
    const shifted = (line: number): string => this.place.replace(/\d+$/, (start) => String(Number(start) + line));
    return PatchNode.read(text, (line) => shifted(text.includes("\n") ? line : 0), this.#budget);
  }

  get place(): string {
    return this.#placeOf([]);
  }

  has(key: string): boolean {
    return valueAt(this.value, key) !== undefined;
  }

  at(step: string | number): PatchNode {
    return new PatchNode(valueAt(this.value, step), (path) => this.#placeOf([step, ...path]), this.#budget);
  }

  items(what: string): PatchNode[] {
    if (!Array.isArray(this.value)) throw this.error(`${what} must be a list`);
    return this.value.map((_, index) => this.at(index));
  }

  /** Returns the value, which must be a map. If `allowed` is given, the map may have no other keys. */
  fields(what: string, allowed?: readonly string[]): Fields {
    if (!isFields(this.value)) throw this.error(`${what} must be a map`);
    const unknown = allowed && Object.keys(this.value).find((key) => !allowed.includes(key));
    if (allowed && unknown !== undefined) {
      throw this.at(unknown).error(`unknown key "${unknown}" in ${what}`, didYouMean(unknown, allowed));
    }
    return this.value;
  }

  /** Throws if a key looks like a misspelling of `wanted`. It is for maps that may have any keys and lack `wanted`. */
  refuseSlipFor(wanted: string): void {
    const slip = Object.keys(isFields(this.value) ? this.value : {}).find(
      (key) => key !== wanted && closeTo(key, [wanted]),
    );
    if (slip !== undefined) throw this.at(slip).error(`unknown key "${slip}" in a patch`, didYouMean(slip, [wanted]));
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
