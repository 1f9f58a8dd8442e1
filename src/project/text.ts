import { distance } from "fastest-levenshtein";

/** Orders strings the same way in every locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : nouns}`;
}

/** The candidates most like `word`, nearest first. */
export function nearest(word: string, candidates: Iterable<string>, most = 3): string[] {
  return [...new Set(candidates)]
    .map((candidate) => ({ candidate, score: distance(word.toLowerCase(), candidate.toLowerCase()) }))
    .sort((a, b) => a.score - b.score || compareText(a.candidate, b.candidate))
    .slice(0, most)
    .map(({ candidate }) => candidate);
}

/** Suggests the likely intended word, or lists the choices when none is close. */
export function didYouMean(word: string, candidates: Iterable<string>): string | undefined {
  const choices = [...new Set(candidates)];
  const [best] = nearest(word, choices, 1);
  if (best === undefined) return undefined;
  const close = distance(word.toLowerCase(), best.toLowerCase()) <= Math.max(2, word.length / 3);
  return close ? `Did you mean "${best}"?` : `Choose from: ${abbreviate(choices.sort(), 15)}.`;
}

export function abbreviate(items: readonly string[], most = 5): string {
  const shown = items.slice(0, most).join(", ");
  return items.length > most ? `${shown} and ${items.length - most} more` : shown;
}

export function indent(text: string, prefix = "  "): string {
  return text.replace(/^(?=.)/gm, prefix);
}

/** Decodes a file as editors save it: UTF-8 with or without a BOM, or UTF-16 with one. */
export function decodeText(data: Buffer): string {
  const encoding =
    data[0] === 0xff && data[1] === 0xfe ? "utf-16le" : data[0] === 0xfe && data[1] === 0xff ? "utf-16be" : "utf-8";
  return new TextDecoder(encoding).decode(data);
}
