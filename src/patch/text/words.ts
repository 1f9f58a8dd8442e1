// Cuts a line into words, for comparing and merging below the level of lines.

export interface Word {
  /** The spacing in front of the word. */
  readonly gap: string;
  readonly text: string;
}

/** A version, a path or a quantity is one word, so that `1.2.3` and `1.3.0` never merge into `1.3.3`. */
const WORD = /[\w\x80-\xff.$/+%*-]+|[=!<>]=|[=!]~|\\.|[^ \t\r\n]/.source;
const ACTION = /\{\{(?:"(?:\\.|[^"\\])*"|`[^`]*`|[^"`{])*?\}\}/.source;
const WORDS = new RegExp(`([ \\t\\r\\n]*)(${WORD})`, "gy");
const WORDS_AND_ACTIONS = new RegExp(`([ \\t\\r\\n]*)(${ACTION}|${WORD})`, "gy");
const CLOSERS: Readonly<Record<string, string>> = { "(": ")", "[": "]", "{": "}", '"': '"', "'": "'", "`": "`" };

/** Cuts text into words and single marks. With `wholeActions`, each `{{ … }}` is one word. */
export function splitWords(text: string, wholeActions = false): Word[] {
  const found = text.matchAll(wholeActions ? WORDS_AND_ACTIONS : WORDS);
  return Array.from(found, ([, gap = "", word = ""]) => ({ gap, text: word }));
}

export function joinWords(words: readonly Word[]): string {
  return words.map(({ gap, text }) => gap + text).join("");
}

export function isAction(word: string): boolean {
  return word.startsWith("{{");
}

/** Whether a word has letters or digits, unlike a mark. */
export function isTerm(word: string): boolean {
  return /[\w\x80-\xff]/.test(word);
}

/** Returns text in a form that ignores trim markers, spacing and line breaks. `nindent` is a break and an `indent`. */
export function withoutLayout(text: string): string {
  const plain = text
    .replace(/\{\{-(?=[ \t\r\n])/g, "{{")
    .replace(/(?<=[ \t\r\n])-\}\}/g, "}}")
    .replace(/\bnindent\b/g, "indent");
  return splitWords(plain)
    .map(({ text: word }) => word)
    .join(" ");
}

/** Returns the quotes and brackets that are open after `words`, outermost first, and `#` inside a comment. */
export function openAfter(words: readonly Word[]): string[] {
  const open: string[] = [];
  for (const [at, { gap, text }] of words.entries()) {
    const isApostrophe = text === "'" && gap === "" && isTerm(words[at - 1]?.text ?? "");
    if (text === CLOSERS[open.at(-1) ?? ""]) open.pop();
    else if (Object.hasOwn(CLOSERS, text) && !isApostrophe) open.push(text);
    else if (text === "#" && open.length === 0 && (gap !== "" || at === 0)) open.push(text);
  }
  return open;
}
