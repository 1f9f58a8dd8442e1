// Finds and rewrites function calls in Go templates. It needs no more of the grammar than where a command ends.

/** Replaces a function's name with `call`, and pipes the command's result through `through`. */
export interface Rewrite {
  readonly call: string;
  readonly through?: string;
  /** Leaves the call alone when its result is piped straight into this function. */
  readonly unlessPipedTo?: string;
}

interface Token {
  readonly text: string;
  readonly start: number;
}

const TOKEN = /\/\*[\s\S]*?(?:\*\/|$)|"(?:[^"\\\n]|\\.)*"|`[^`]*`|'(?:[^'\\\n]|\\.)+'|(?:\s-)?\}\}|[\w$.]+|[()|]/g;

/** The tokens of each `{{ action }}`, its closing braces included. */
function* actions(template: string): Generator<Token[]> {
  const pattern = new RegExp(TOKEN);
  for (let open = template.indexOf("{{"); open >= 0; open = template.indexOf("{{", pattern.lastIndex)) {
    const tokens: Token[] = [];
    pattern.lastIndex = open + 2;
    while (!isClose(tokens.at(-1))) {
      const match = pattern.exec(template);
      if (match === null) return;
      tokens.push({ text: match[0], start: match.index });
    }
    yield tokens;
  }
}

function isClose(token: Token | undefined): boolean {
  return token?.text.endsWith("}}") ?? false;
}

/** Returns `now` for both `now` and `now.Unix`, and nothing for `.now` and `$now`. */
function functionName(token: Token): string {
  return /^\w+/.exec(token.text)?.[0] ?? "";
}

/** Matches one of the names where it could be a function's, whether in an action or not. */
export function mentionOf(names: readonly string[]): RegExp {
  return new RegExp(String.raw`(?<![\w.$])(${names.join("|")})\b`);
}

export function callsAny(template: string, names: readonly string[]): boolean {
  if (!template.includes("{{") || !mentionOf(names).test(template)) return false;
  for (const tokens of actions(template)) {
    if (tokens.some((token) => names.includes(functionName(token)))) return true;
  }
  return false;
}

/** The string literals that are templates themselves. */
export function quotedActions(template: string): string[] {
  return [...actions(template)].flat().flatMap(({ text }) => (/^["`]/.test(text) && text.includes("{{") ? text : []));
}

/** No line is added, so helm's errors still name the right line. */
export function rewriteCalls(template: string, rewrites: ReadonlyMap<string, Rewrite>): string {
  const edits: { at: number; remove: number; insert: string }[] = [];
  for (const tokens of actions(template)) {
    for (const [index, token] of tokens.entries()) {
      const name = functionName(token);
      const rewrite = rewrites.get(name);
      if (rewrite === undefined) continue;
      const end = commandEnd(tokens, index);
      if (rewrite.unlessPipedTo && tokens[end]?.text === "|" && tokens[end + 1]?.text === rewrite.unlessPipedTo)
        continue;
      edits.push({ at: token.start, remove: name.length, insert: rewrite.call });
      if (rewrite.through) edits.push({ at: tokens[end]?.start ?? 0, remove: 0, insert: ` | ${rewrite.through} ` });
    }
  }
  let result = "";
  let copied = 0;
  for (const { at, remove, insert } of edits.sort((a, b) => a.at - b.at)) {
    result += template.slice(copied, at) + insert;
    copied = at + remove;
  }
  return result + template.slice(copied);
}

/** The index of the pipe, parenthesis or braces that end the command begun at `from`. */
function commandEnd(tokens: readonly Token[], from: number): number {
  let depth = 0;
  for (let index = from + 1; index < tokens.length - 1; index++) {
    const text = tokens[index]?.text;
    if (depth === 0 && (text === "|" || text === ")")) return index;
    if (text === "(") depth++;
    if (text === ")") depth--;
  }
  return tokens.length - 1;
}
