const SLIPS: readonly (readonly [RegExp, string])[] = [
  [/^```/m, "Remove the ``` lines of Markdown around it."],
  [/^ *-?\u00a0|:\u00a0/m, "Replace its no-break spaces (U+00A0), which YAML takes for text, with plain ones."],
  [/^ *version: +(\*|>=? ?v?\d+\.)/m, 'Put the version range in quotes, as in ">=1.2".'],
  [/^ +[a-z]\w*:[a-z][\w.-]*\r?$/im, "Put a space after the colon of each key."],
];

/** Returns a hint for YAML that does not parse because of a common pasting or typing mistake, which no parser names. */
export function pasteHint(text: string): string | undefined {
  return SLIPS.find(([sign]) => sign.test(text))?.[1];
}
