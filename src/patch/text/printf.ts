// Reads a `printf` action as the pieces that it prints, so that a verb and its argument are edited together.
import { openAfter, splitWords, type Word } from "./words.ts";

const CALL = /^printf +"([^"\\]*)"(.*)$/s;
const PIECE = /%[-+#0-9.]*[a-z]|%%|\w+|./gis;
/** Stands between a verb and its argument. No line holds it. */
const JOINT = "\n";

/** Returns the pieces of a plain `printf "…" a b`, or nothing for any other action. */
export function splitPrintf(action: string): Word[] | undefined {
  const [, format, rest = ""] = CALL.exec(action) ?? [];
  const operands = operandsOf(splitWords(rest));
  if (format === undefined || operands.includes("|")) return undefined;
  const pieces = format.match(PIECE) ?? [];
  const isVerb = (piece: string): boolean => /^%.*[a-z]$/i.test(piece);
  if (pieces.filter(isVerb).length !== operands.length) return undefined;
  return pieces.map((piece) => ({ gap: "", text: isVerb(piece) ? piece + JOINT + operands.shift() : piece }));
}

export function joinPrintf(pieces: readonly Word[]): string {
  const parts = pieces.map(({ text }) => text.split(JOINT));
  const format = parts.map(([piece]) => piece).join("");
  return [`printf "${format}"`, ...parts.flatMap(([, operand]) => operand ?? [])].join(" ");
}

function operandsOf(words: readonly Word[]): string[] {
  const operands: string[] = [];
  for (const [at, { gap, text }] of words.entries()) {
    const isNext = at === 0 || ((gap !== "" || text === "|") && openAfter(words.slice(0, at)).length === 0);
    operands.push(isNext ? text : operands.pop() + gap + text);
  }
  return operands;
}
