import { isUtf8 } from "node:buffer";
import { Lexer } from "yaml";
import { KubegraftError } from "../project/errors.ts";
import { decodeText, isUtf16 } from "../project/text.ts";

const UNREADABLE = "\uFFFD";

/**
 * The text of a YAML file, however an editor saved it. Bytes in some other encoding than Unicode's pass in comments
 * only: Helm refuses them, and any guess would change a value.
 */
export function decodeYaml(data: Buffer, placeOf: (line: number) => string): string {
  // To YAML, a lone CR is a line end wherever it stands.
  const text = decodeText(data).replace(/\r(?!\n)/g, "\n");
  const refuse = (offset: number, reason: string): KubegraftError => {
    let line = 1;
    for (let at = text.indexOf("\n"); at >= 0 && at < offset; at = text.indexOf("\n", at + 1)) line++;
    return new KubegraftError("invalid-encoding", reason, { place: placeOf(line), hint: "Save the file as UTF-8." });
  };
  const nul = text.indexOf("\0");
  if (nul >= 0) throw refuse(nul, "holds a NUL byte, so it is binary, UTF-32, or UTF-16 with no byte-order mark");
  const stray = isUtf8(data) || isUtf16(data) ? undefined : unreadableOutsideComments(text);
  if (stray !== undefined) throw refuse(stray, "holds a byte that is not UTF-8, such as an accent in Windows-1252");
  return text;
}

function unreadableOutsideComments(text: string): number | undefined {
  let [offset, isScalar] = [0, false];
  for (const lexeme of new Lexer().lex(text)) {
    const at = lexeme.indexOf(UNREADABLE);
    if (at >= 0 && (isScalar || !lexeme.startsWith("#"))) return offset + at;
    // The lexer's own marks are control characters, and one of them announces a scalar.
    isScalar = lexeme === "\x1f";
    if (!["\x02", "\x18", "\x1f"].includes(lexeme)) offset += lexeme.length;
  }
  return undefined;
}
