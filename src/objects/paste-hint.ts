const SLIPS: readonly (readonly [RegExp, string])[] = [
  [/^```/m, "Remove the ``` lines of Markdown around it."],
  [/^ *-?\u00a0|:\u00a0/m, "Replace its no-break spaces (U+00A0), which YAML takes for text, with plain ones."],
  [/^ *version: +(\*|>=? ?v?\d+\.)/m, 'Put the version range in quotes, as in ">=1.2".'],
  [/^ +[a-z]\w*:[a-z][\w.-]*\r?$/im, "Put a space after the colon of each key."],
];

/** What a web page, a chat or a slip left in YAML that does not parse. It is easy to overlook, and parsers do not name it. */
export function pasteHint(text: string): string | undefined {
  return SLIPS.find(([sign]) => sign.test(text))?.[1];
}
