import { Composer, type Document, isMap, isNode, isScalar, isSeq, Lexer, LineCounter, Parser } from "yaml";
import { LIMITS, limitError } from "../base/limits.ts";
import type { FieldPath } from "./object.ts";

/** YAML parsed with the position of every node. Scalars stay text, and the caller must check for repeated keys. */
export class PositionedYaml {
  readonly document: Document.Parsed;
  /** The offset at which a second document starts, if there is one. */
  readonly nextDocument: number | undefined;
  readonly #lines = new LineCounter();

  /** `placeOf` turns a line, from 1, into the place that an error names. */
  constructor(text: string, placeOf: (line: number) => string) {
    const parser = new Parser(this.#lines.addNewLine);
    const refusal = (limit: "settingsTokens" | "yamlLevels"): Error =>
      limitError(limit, "the YAML", placeOf(this.lineAt(parser.offset)));
    // The library has no limits of its own, so they are checked between its lexer and its parser.
    function* tokens(): ReturnType<Parser["end"]> {
      let count = 0;
      for (const lexeme of new Lexer().lex(text)) {
        if (++count > LIMITS.settingsTokens) throw refusal("settingsTokens");
        // The stack also holds the document and a scalar.
        if (parser.stack.length > LIMITS.yamlLevels + 2) throw refusal("yamlLevels");
        for (const token of parser.next(lexeme)) {
          yield token;
          if (token.type === "error") return;
        }
      }
      yield* parser.end();
    }
    this.#lines.addNewLine(0);
    // The library's test for repeated keys takes quadratic time.
    const composer = new Composer({ schema: "failsafe", merge: true, uniqueKeys: false });
    const [first, second] = composer.compose(tokens(), true, text.length);
    this.document = first as Document.Parsed;
    this.nextDocument = second?.range[0];
  }

  lineAt(offset: number): number {
    return Math.max(1, this.#lines.linePos(offset).line);
  }

  /** Returns the line of the key or item at a path, or of its nearest parent that is written in the file. */
  lineOf(path: FieldPath, start = 0): number {
    let node: unknown = this.document.contents;
    let offset = start;
    for (const step of path) {
      // A setting that takes a list may be written as a single value.
      if (step === 0 && !isSeq(node)) continue;
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      const first = pair?.key ?? node;
      if (!isNode(first)) break;
      offset = first.range?.[0] ?? offset;
    }
    return this.lineAt(offset);
  }
}
