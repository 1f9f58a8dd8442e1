/** What a web page or a chat left in YAML that does not parse. It is easy to overlook, and parsers do not name it. */
export function pasteHint(text: string): string | undefined {
  if (/^```/m.test(text)) return "Remove the ``` lines of Markdown around it.";
  const space = /^ *-?\u00a0|:\u00a0/m.test(text);
  return space ? "Replace its no-break spaces (U+00A0), which YAML takes for text, with plain ones." : undefined;
}
