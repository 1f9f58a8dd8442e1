import { isUtf8 } from "node:buffer";
import { CST, Lexer } from "yaml";
import { KubegraftError } from "../base/errors.ts";
import { decodeText, isUtf16, lineCount } from "../base/text.ts";

const UNREADABLE = "\uFFFD";

/**
 * Returns the text of a YAML file, however an editor saved it. Bytes that are not Unicode are allowed in comments only:
 * Helm refuses them, and guessing their encoding could change a value.
 */
export function decodeYaml(data: Buffer, placeOf: (line: number) => string): string {
  // In YAML, a lone CR always ends a line.
  const text = decodeText(data).replace(/\r(?!\n)/g, "\n");
  const refuse = (offset: number, reason: string, hint = "Save the file as UTF-8."): KubegraftError =>
    new KubegraftError("invalid-encoding", reason, { place: placeOf(lineCount(text.slice(0, offset))), hint });
  const nul = text.indexOf("\0");
  if (nul >= 0) throw refuse(nul, "holds a NUL byte, so it is binary, UTF-32, or UTF-16 with no byte-order mark");

  const isUnicode = isUtf8(data) || isUtf16(data);
  if (isUnicode && !(text.includes("\u00a0") && /^ *\u00a0/m.test(text))) return text;
  let previous = "";
  for (const { lexeme, offset } of lexemesOutsideComments(text)) {
    const at = isUnicode ? -1 : lexeme.indexOf(UNREADABLE);
    if (at >= 0) throw refuse(offset + at, "holds a byte that is not UTF-8, such as an accent in Windows-1252");
    // Such a key is valid YAML, but lands at the wrong depth under a name that nothing reads.
    if (lexeme === ":" && previous.startsWith("\u00a0"))
      throw refuse(offset, "a key is indented with no-break spaces (U+00A0)", "Replace them with plain spaces.");
    previous = lexeme;
  }
  return text;
}

function* lexemesOutsideComments(text: string): Generator<{ lexeme: string; offset: number }> {
  let [offset, isScalar] = [0, false];
  for (const lexeme of new Lexer().lex(text)) {
    // The lexer inserts these markers itself, so they take up no room in the text.
    if (lexeme !== CST.DOCUMENT && lexeme !== CST.FLOW_END && lexeme !== CST.SCALAR) {
      if (isScalar || !lexeme.startsWith("#")) yield { lexeme, offset };
      offset += lexeme.length;
    }
    isScalar = lexeme === CST.SCALAR;
  }
}
