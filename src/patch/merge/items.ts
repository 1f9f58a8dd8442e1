// Decides which item of a list is which in another version of the list. docs/merging.md gives the rule.
import { groupBy } from "../../base/lists.ts";
import { squeeze } from "../text/lines.ts";
import { fieldOf, isRecord, nodesIn, recordsAround, type YamlNode } from "./yaml-node.ts";

/** The fields that say what an item is about. The first group that two items both have decides between them. */
const SUBJECTS: readonly (readonly string[])[] = [
  ["name"],
  ["apiGroups", "resources", "resourceNames", "nonResourceURLs"],
  ..."alert record job_name host hosts containerPort port key mountPath path topologyKey targetLabel ip cidr"
    .split(" ")
    .map((key) => [key]),
];
const SUBJECT_KEYS: ReadonlySet<string> = new Set(SUBJECTS.flat());
/** Comparing every changed item with every other is quadratic. Beyond this many comparisons, all stay in doubt. */
const MOST_COMPARISONS = 100_000;

/** The values of an item's subject fields, by key. */
type Subject = ReadonlyMap<string, readonly string[]>;

export function isSubjectKey(key: string): boolean {
  return SUBJECT_KEYS.has(key);
}

/** Returns the words that an item's subject consists of, or `""` if it has none. */
export function labelOf(item: YamlNode): string {
  const name = fieldOf(item, "name")?.value;
  if (name) return name;
  const subject = subjectOf(item);
  const keys = SUBJECTS.find((group) => group.some((key) => subject.has(key))) ?? [];
  return squeeze(keys.flatMap((key) => subject.get(key) ?? []).join(" "));
}

/** Maps each new item to the old item that it is a version of. An item that is new or in doubt is left out. */
export function pairItems(old: readonly YamlNode[], fresh: readonly YamlNode[]): Map<YamlNode, YamlNode> {
  const pairs = new Map<YamlNode, YamlNode>();
  const unpaired = (): [YamlNode[], YamlNode[]] => {
    const taken = new Set(pairs.values());
    return [old.filter((item) => !taken.has(item)), fresh.filter((item) => !pairs.has(item))];
  };
  const pairBy = (keyOf: (item: YamlNode) => string, most: number): void => {
    const [olds, news] = unpaired();
    const groups = groupBy(olds, keyOf);
    for (const [key, items] of groupBy(news, keyOf)) {
      const twins = groups.get(key);
      if (key === "" || twins?.length !== items.length || items.length > most) continue;
      for (const [at, twin] of twins.entries()) pairs.set(items[at] ?? twin, twin);
    }
  };
  pairBy(labelOf, 1);
  pairBy(contentOf, Number.POSITIVE_INFINITY);

  const [olds, news] = unpaired();
  if (olds.length * news.length > MOST_COMPARISONS) return pairs;
  for (const item of news) {
    const twin = closest(item, olds);
    if (twin && closest(twin, news) === item) pairs.set(item, twin);
  }
  return pairs;
}

/** Whether `is` is beyond doubt what became of the item `was`. Its subject may have gained or lost values. */
export function isSameItem(was: YamlNode, is: YamlNode): boolean {
  if (contentOf(was) === contentOf(is)) return true;
  const siblings = ({ parent }: YamlNode): YamlNode[] => parent?.children.filter(isRecord) ?? [];
  return pairItems(siblings(was), siblings(is)).get(is) === was;
}

/** Returns the subject fields in which two versions of an item differ. */
export function changedSubjectKeys(was: YamlNode, is: YamlNode): readonly string[] {
  const [old, fresh] = [subjectOf(was), subjectOf(is)];
  return (decidingKeys(old, fresh) ?? []).filter((key) => String(old.get(key)) !== String(fresh.get(key)));
}

/** Whether two nodes lie in the same items, with the same subjects. */
export function inSameItems(was: YamlNode, is: YamlNode): boolean {
  const fresh = recordsAround(is);
  return recordsAround(was).every((item, depth) => {
    const other = fresh[depth];
    return other !== undefined && isSameItem(item, other) && changedSubjectKeys(item, other).length === 0;
  });
}

/** Returns the candidate that shares with `item` all that any other candidate shares with it, and more. */
function closest(item: YamlNode, others: readonly YamlNode[]): YamlNode | undefined {
  const [best, ...rivals] = others
    .filter((other) => mayBeSame(item, other))
    .map((other) => ({ other, shared: sharedFacts(item, other) }))
    .sort((a, b) => b.shared.length - a.shared.length);
  if (!best) return undefined;
  const facts = factsOf(best.other);
  const isBeaten = (shared: readonly string[]): boolean =>
    shared.length < best.shared.length && shared.every((fact) => facts.has(fact));
  return rivals.every(({ shared }) => isBeaten(shared)) ? best.other : undefined;
}

function mayBeSame(a: YamlNode, b: YamlNode): boolean {
  const [one, other] = [subjectOf(a), subjectOf(b)];
  if (one.size + other.size === 0) return 2 * sharedFacts(a, b).length > Math.min(factsOf(a).size, factsOf(b).size);
  const overlaps = (key: string): boolean => {
    const [values, otherValues] = [one.get(key), other.get(key)];
    return !values || !otherValues || values.some((value) => otherValues.includes(value));
  };
  return decidingKeys(one, other)?.every(overlaps) ?? false;
}

function decidingKeys(one: Subject, other: Subject): readonly string[] | undefined {
  return SUBJECTS.find((group) => group.some((key) => one.has(key) && other.has(key)));
}

function sharedFacts(a: YamlNode, b: YamlNode): string[] {
  const facts = factsOf(b);
  return [...factsOf(a)].filter((fact) => facts.has(fact));
}

function remembered<T>(compute: (item: YamlNode) => T): (item: YamlNode) => T {
  const known = new WeakMap<YamlNode, T>();
  return (item) => {
    const value = known.get(item) ?? compute(item);
    known.set(item, value);
    return value;
  };
}

/** Reads the subject fields at the shallowest level that has any, so that `secretRef.name` counts too. */
const subjectOf = remembered((item): Subject => {
  for (let level = item.children; level.length > 0; level = level.flatMap(({ children }) => children)) {
    level = level.filter(({ kind }) => kind === "key");
    const subject = new Map<string, string[]>();
    for (const [key, fields] of groupBy(level, ({ label }) => label)) {
      if (!isSubjectKey(key)) continue;
      const parts = fields.flatMap((field) => [field, ...field.children.filter(({ kind }) => kind !== "key")]);
      const values = new Set(parts.flatMap(valuesOf));
      if (values.size > 0) subject.set(key, [...values].sort());
    }
    if (subject.size > 0) return subject;
  }
  return new Map();
});

/** Lists all that an item says, as each value with the keys above it. */
const factsOf = remembered((item): ReadonlySet<string> => {
  const paths = new Map<YamlNode | undefined, string>();
  const facts = new Set<string>();
  for (const node of nodesIn(item)) {
    const path = `${paths.get(node.parent) ?? ""}${node.kind === "key" ? `.${node.label}` : ""}`;
    paths.set(node, path);
    for (const value of valuesOf(node)) facts.add(`${path} ${value}`);
  }
  return facts;
});

const contentOf = remembered((item): string => [...factsOf(item)].sort().join("\n"));

/** Returns the values on a node's own line, in a form that ignores quoting, list style and template pipelines. */
function valuesOf(node: YamlNode): string[] {
  const text = node.kind === "key" ? node.value : isRecord(node) ? "" : squeeze(node.text.replace(/ #.*/, ""));
  if (/^([|>][-+]?)?$/.test(text)) return [];
  const plain = text
    .replace(/\{\{-? ?([^{}|]*)(?:\|[^{}]*)?\}\}/g, (_, head: string) => `{{ ${squeeze(head.replace(/ -$/, ""))} }}`)
    .replaceAll("{{ template ", "{{ include ")
    .replaceAll("$.", ".");
  const values = /^\[.*\]$/.test(plain) ? plain.slice(1, -1).split(",") : [plain];
  return values.map((value) => squeeze(value).replace(/^["']|["']$/g, ""));
}
