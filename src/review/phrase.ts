/**
 * Text in kubegraft's own words, in which everything from a chart or a user is inside a `code` span. That makes it safe
 * as Markdown, because nothing in a span is markup, a link or a mention.
 */
export type Phrase = string;

const LONGEST_SPAN = 200;

export function code(text: string): Phrase {
  return `\`${visible(clip(text, LONGEST_SPAN)).replaceAll("`", "\\x60").trim() || '""'}\``;
}

export function plain(phrase: Phrase): string {
  return phrase.replaceAll("`", "");
}

/** Escapes the characters that could end a line, control a terminal, hide text or reverse its direction. */
export function visible(text: string): string {
  return text.replace(/[^\P{Cc}\t]|[\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu, (character) => {
    const hex = (character.codePointAt(0) ?? 0).toString(16);
    return { "\n": "\\n", "\r": "\\r" }[character] ?? (hex.length > 2 ? `\\u{${hex}}` : `\\x${hex.padStart(2, "0")}`);
  });
}

export function clip(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most - 1)}…` : text;
}

/** Joins items as `a, b and c`, or as `a, b and 5 more`. */
export function listed(items: readonly Phrase[], most = 4): Phrase {
  const shown = items.length > most ? [...items.slice(0, most), `${items.length - most} more`] : items;
  return shown.length > 1 ? `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}` : (shown[0] ?? "");
}

/** Joins phrases with semicolons, because they may contain commas. */
export function clauses(items: readonly Phrase[], most: number): Phrase {
  return [...items.slice(0, most), ...(items.length > most ? [`and ${items.length - most} more`] : [])].join("; ");
}
