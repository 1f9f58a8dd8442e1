// Cuts a template into list items by indentation alone, and edits them as text. Nothing here uses the code under test.

/** The lines of one list item. */
export type Item = readonly string[];
/** Returns the edited item, or undefined if the edit does not suit this item. */
export type ItemEdit = (item: Item) => Item | undefined;

/** Items of one list that follow each other, and the rest of their file. */
export interface Run {
  readonly above: readonly string[];
  readonly items: readonly Item[];
  readonly below: readonly string[];
}

const CONTROL = /\{\{-?\s*(if|else|end|range|with|define|\$\w+ :?=|\/\*)/;
const indentOf = (line = ""): number => line.search(/\S/);

export function runsIn(text: string): Run[] {
  const lines = text.split("\n");
  const endOf = (start: number): number | undefined => {
    if (!/^ *- \w+:/.test(lines[start] ?? "")) return undefined;
    const isInside = (line?: string): boolean => indentOf(line) > indentOf(lines[start]);
    let end = start + 1;
    while (isInside(lines[end])) end++;
    const next = lines.slice(end).find((line) => !/^\s*(\{\{|#|$)/.test(line));
    return isInside(next) || lines.slice(start, end).some((line) => CONTROL.test(line)) ? undefined : end;
  };
  const continuations = new Set<number>();
  return lines.flatMap((_, start) => {
    if (continuations.has(start)) return [];
    const items: Item[] = [];
    let next = start;
    for (let end = endOf(next); end && indentOf(lines[next]) === indentOf(lines[start]); end = endOf(next)) {
      continuations.add(next);
      items.push(lines.slice(next, end));
      next = end;
    }
    return items.length > 0 ? [{ above: lines.slice(0, start), items, below: lines.slice(next) }] : [];
  });
}

/** Finds a field at any depth. Its lines run from `at` to `end`, and `head` is the text up to its colon. */
function fieldOf(item: Item, names: string): { at: number; end: number; head: string; value: string } | undefined {
  const pattern = new RegExp(`^( *(?:- )?(?:${names}):) *(.*)$`);
  const at = item.findIndex((line) => pattern.test(line));
  const [, head, value = ""] = pattern.exec(item[at] ?? "") ?? [];
  if (head === undefined) return undefined;
  const column = head.search(/\w/);
  const end = item.findIndex((line, index) => index > at && indentOf(line) <= column && line[column] !== "-");
  return { at, end: end < 0 ? item.length : end, head, value };
}

export const has = (item: Item, names: string): boolean => fieldOf(item, names) !== undefined;

export const setting =
  (names: string, value: string): ItemEdit =>
  (item) => {
    const field = fieldOf(item, names);
    return field && item.toSpliced(field.at, field.end - field.at, `${field.head} ${value}`);
  };

/** Edits a list of words, whether it is written on one line or on several. */
export const listing =
  (name: string, edit: (words: string[]) => string[]): ItemEdit =>
  (item) => {
    const field = fieldOf(item, name);
    if (!field) return undefined;
    const inline = /^\[(.*)\]$/.exec(field.value)?.[1];
    const lines = item.slice(field.at + 1, field.end);
    const dash = /^ *- /.exec(lines[0] ?? "")?.[0];
    if (inline === undefined && (!dash || !lines.every((line) => line.startsWith(dash)))) return undefined;
    const words = edit(inline?.split(/, */) ?? lines.map((line) => line.slice(dash?.length)));
    if (words.length === 0) return undefined;
    if (inline !== undefined) return item.with(field.at, `${field.head} [${words.join(", ")}]`);
    return item.toSpliced(field.at + 1, lines.length, ...words.map((word) => dash + word));
  };

export const appending =
  (line: string): ItemEdit =>
  (item) => [...item, `${" ".repeat(indentOf(item[0]) + 2)}${line}`];

export const holdsItems = (item: Item): boolean => item.slice(1).some((line) => /^ *- \w+:( |$)/.test(line));
export const isRule = (item: Item): boolean => has(item, "verbs") && has(item, "resources");
export const isAlert = (item: Item): boolean => has(item, "alert|record");

/** Returns a copy of the item that is about something else, and is otherwise the same. */
export function lookAlike(item: Item, number: number): Item {
  const word = `other${number}`;
  const edits = isRule(item)
    ? [listing("resources", () => [word])]
    : [
        setting("alert|record|name|key|effect|host|topologyKey", word),
        setting("expr", `${word} > 0`),
        setting("summary", `About ${word}`),
        setting("mountPath", `/${word}`),
        setting("containerPort|port", `${7000 + number}`),
      ];
  return edits.reduce((edited, edit) => edit(edited) ?? edited, item);
}
