// Helpers that fit times and messages to the fields of API objects.

/** Formats a time in whole seconds, like Kubernetes' own timestamps. */
export function timestampOf(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, "Z");
}

/** Shortens text to at most `most` characters, without splitting a surrogate pair. */
export function clip(text: string, most: number): string {
  return text.length <= most ? text : `${text.slice(0, most - 3).replace(/[\ud800-\udbff]$/, "")}...`;
}
