import { KubegraftError, messageOf, UsageError } from "../base/errors.ts";
import { openText } from "../base/file-text.ts";
import { abbreviate, nearest, plural } from "../base/text.ts";
import type { Tree } from "../base/tree.ts";
import type { PrepareStepOf } from "../project/config/upstream.ts";
import { readChartFile } from "../sources/chart.ts";
import { matchFiles } from "./paths.ts";

type Replace = PrepareStepOf<"replace">["replace"];

const VARIABLE = /\$(?<escaped>\$?)\{(?<variable>version|appVersion)\}/;
const VARIABLE_OR_GROUP = new RegExp(`${VARIABLE.source}|\\$(?<group>[$&]|\\d+|\\{\\d+\\}|<\\w+>)`);

/** `version` is the source's, and fills in `${version}`. Without it, the version in Chart.yaml is used. */
export function replaceText(tree: Tree, step: Replace, version: string | undefined): Tree {
  const pattern = patternOf(step);
  const variable = (name: string): string => valueOfVariable(name, tree, version);
  const paths = [...new Set(step.files.flatMap((files) => matchFiles(tree, files)))].sort();
  const result = new Map(tree);
  const searched: string[] = [];
  const counts: [string, number][] = [];

  for (const path of paths) {
    const file = tree.get(path);
    const source = file && openText(file);
    if (source === undefined) continue;
    searched.push(source.text);
    const matches = [...source.text.matchAll(pattern)];
    if (matches.length === 0) continue;
    counts.push([path, matches.length]);
    let next = 0;
    const text = source.text.replace(pattern, () => expand(step, matches[next++], variable));
    result.set(path, source.withText(text));
  }

  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  if (total === 0) throw notFound(step, paths, searched);
  if (step.count !== undefined && total !== step.count) {
    const where = abbreviate(counts.map(([path, count]) => `${count} in ${path}`));
    throw new KubegraftError("step-count", `expected ${plural(step.count, "match", "matches")}, found ${where}`, {
      hint: `Check that each should be replaced, then set \`count: ${total}\`.`,
    });
  }
  return result;
}

/** Compiles the step's `text` or `regex`, and throws a `UsageError` for a bad regular expression. */
export function patternOf({ text = "", regex }: Replace): RegExp {
  try {
    return new RegExp(regex ?? text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gm");
  } catch (error) {
    throw new UsageError("bad-step", messageOf(error), { hint: "`regex` takes JavaScript's syntax." });
  }
}

/** Fills in `with` for one match. It takes one pass, so a version after `$1` is not read as more digits of `$1`. */
function expand(step: Replace, match: RegExpMatchArray | undefined, variable: (name: string) => string): string {
  const tokens = new RegExp(step.regex === undefined ? VARIABLE : VARIABLE_OR_GROUP, "g");
  return step.with.replace(tokens, (token: string, escaped: string, name: string | undefined, group: string) => {
    if (name !== undefined) return escaped ? token.slice(1) : variable(name);
    if (group === "$") return "$";
    const key = group === "&" ? "0" : group.replace(/[{}<>]/g, "");
    const groups: Record<string, unknown> = { ...match?.groups, ...Object.fromEntries(match?.entries() ?? []) };
    if (Object.hasOwn(groups, key)) return String(groups[key] ?? "");
    throw new UsageError("bad-step", `\`with\` uses ${token}, but the regex has no such group`, {
      hint: "Write $$ for a dollar sign.",
    });
  });
}

function valueOfVariable(name: string, tree: Tree, version: string | undefined): string {
  if (name === "version" && version !== undefined) return version;
  const chart = readChartFile(tree, "Chart.yaml");
  const value = name === "version" ? chart?.version : chart?.appVersion;
  if (value !== undefined) return value;
  throw new KubegraftError("step-failed", `\`with\` uses \${${name}}, but the package has no ${name}`, {
    hint: name === "version" ? "Give the source a `version`." : "It comes from Chart.yaml.",
  });
}

function notFound({ text, regex }: Replace, paths: readonly string[], searched: readonly string[]): KubegraftError {
  const wanted = text ?? regex ?? "";
  const lines = searched.flatMap((content) => content.split("\n").map((line) => line.trim().slice(0, 200)));
  const near = nearest(wanted.trim().split("\n")[0] ?? "", lines.filter(Boolean));
  return new KubegraftError("step-unmatched", `${JSON.stringify(wanted)} is not in ${abbreviate(paths)}`, {
    hint: near.length > 0 ? `The nearest lines are ${near.map((line) => JSON.stringify(line)).join(", ")}.` : undefined,
  });
}
