// Generates a user's edit to one list item and an upstream change around it. The generator tracks where the item goes,
// so it knows the right result without a merge.
import {
  appending,
  has,
  holdsItems,
  type Item,
  type ItemEdit,
  isAlert,
  isRule,
  listing,
  lookAlike,
  type Run,
  setting,
} from "./items.ts";

/** Returns a whole number below `bound`. */
export type Random = (bound: number) => number;
/** The texts of the template, and of the file that upstream moves the item to. */
export type Files = readonly string[];

export interface Scenario {
  readonly edit: string;
  readonly changes: readonly string[];
  readonly old: Files;
  readonly oldPatched: Files;
  readonly current: Files;
  /** The same edit at the tracked place in the new version. It is undefined if no result keeps the edit's effect. */
  readonly expected: Files | undefined;
  /** The same edit at another item of the list, which is what a careless merge would give. */
  readonly misplaced: Files | undefined;
}

const removesVerb =
  (original: Item): ItemEdit =>
  (item) => {
    let verb: string | undefined;
    listing("verbs", (verbs) => {
      verb = verbs.at(-1);
      return verbs;
    })(original);
    return listing("verbs", (verbs) => verbs.filter((each) => each !== verb))(item);
  };

/** Each edit is made from the item as the user saw it. */
const EDITS: Record<string, (original: Item) => ItemEdit> = {
  "add a verb": () => listing("verbs", (verbs) => [...verbs, "escalate"]),
  "delete a verb": removesVerb,
  "change a severity": () => setting("severity", "none"),
  "change a port": () => setting("containerPort|port", "9999"),
  "change a value": () => setting("value", '"mine"'),
  "delete an item": () => () => [],
  "add a line": () => appending("mine: added"),
};
export const EDIT_NAMES = Object.keys(EDITS);

/** The list in the new version. `target` is the entry that holds the edited item. */
interface Upstream {
  entries: { item: Item }[];
  readonly target: { item: Item };
  fate: "stays" | "removed" | "moved" | "repeated" | "adopted";
}

function retouch(item: Item, random: Random): Item {
  const word = `new${random(1000)}`;
  const edits = [
    appending(`${word}: true`),
    listing("verbs", (verbs) => [...verbs, word]),
    listing("verbs", (verbs) => [word, ...verbs]),
    listing("resources", (names) => [...names, `${names[0]?.replace(/["']/g, "")}/${word}`]),
    setting("for", `${random(50) + 2}h`),
    setting("description", `Now says ${word}`),
    setting("protocol", "TCP # the default"),
  ].flatMap((edit) => [edit(item)].filter((edited) => edited !== undefined));
  return edits[random(edits.length)] ?? item;
}

const CHANGES: Record<string, (upstream: Upstream, at: number, random: Random) => void> = {
  "look-alike before": ({ entries, target }, at, random) => {
    entries.splice(at, 0, { item: lookAlike(target.item, random(1000)) });
  },
  "look-alike after": ({ entries, target }, at, random) => {
    entries.splice(at + 1, 0, { item: lookAlike(target.item, random(1000)) });
  },
  "item edited": ({ target }, _, random) => {
    target.item = retouch(target.item, random);
  },
  "neighbour edited": ({ entries }, at, random) => {
    const neighbour = entries[at + (random(2) ? 1 : -1)];
    if (neighbour) neighbour.item = retouch(neighbour.item, random);
  },
  "neighbour removed": ({ entries }, at, random) => {
    entries.splice(at > 0 && random(2) ? at - 1 : at + 1, 1);
  },
  reordered: ({ entries }, at, random) => {
    entries.splice(random(entries.length), 0, ...entries.splice(at, 1));
  },
};

/** At most one of these follows the changes above. */
const ENDINGS: Record<string, (upstream: Upstream, hasLookAlike: boolean) => Upstream["fate"]> = {
  // A variable or port that gives way to its copy under another name has been renamed, for all that anyone can tell.
  removed: ({ target: { item } }, hasLookAlike) =>
    hasLookAlike && !isRule(item) && !isAlert(item) ? "stays" : "removed",
  "moved to another file": ({ target: { item } }) => (isRule(item) || isAlert(item) ? "moved" : "stays"),
  "repeated later": ({ target: { item } }) =>
    /- name:/.test(item[0] ?? "") && has(item, "value") && !holdsItems(item) ? "repeated" : "stays",
  adopted: () => "adopted",
  // Beside a look-alike, only a new name that holds the old one shows which of the two is the renamed item.
  renamed: ({ target }, hasLookAlike) => {
    const rename = (name: string): string => (hasLookAlike ? `new${name}` : "renamed");
    target.item = target.item.with(0, target.item[0]?.replace(/(?<=- (?:alert|name): )\w[\w-]*$/, rename) ?? "");
    return "stays";
  },
};

export const ALERTS_HEAD =
  "apiVersion: monitoring.coreos.com/v1\nkind: PrometheusRule\nmetadata:\n  name: rules\nspec:\n  groups:\n  - name: rules";

function fileFor(item: Item, isAlerts: boolean): string {
  const head = isAlerts
    ? `${ALERTS_HEAD.replaceAll("name: rules", "name: moved")}\n    rules:`
    : "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: moved\nrules:";
  return [head, ...item.map((line) => `    ${line}`), ""].join("\n");
}

/** Returns undefined if the edit suits none of the run's items, or if upstream ends up changing nothing. */
export function scenarioFor(run: Run, editName: string, random: Random): Scenario | undefined {
  const pick = <T>(choices: readonly T[]): T | undefined => choices[random(choices.length)];
  const entries = run.items.map((item) => ({ item }));
  const target = pick(entries.filter(({ item }) => suits(editName, item)));
  const edit = target && EDITS[editName]?.(target.item);
  if (!target || !edit) return undefined;

  const upstream: Upstream = { entries, target, fate: "stays" };
  const filesWith = (edited?: { item: Item }): Files => {
    const itemOf = (entry: { item: Item }): Item => (entry === edited ? (edit(entry.item) ?? entry.item) : entry.item);
    const text = [...run.above, ...upstream.entries.flatMap(itemOf), ...run.below].join("\n");
    return upstream.fate === "moved" ? [text, fileFor(itemOf(target), isAlert(target.item))] : [text];
  };
  const [old, oldPatched] = [filesWith(), filesWith(target)];

  const changes = Array.from({ length: 1 + random(3) }, () => pick(Object.keys(CHANGES)) ?? "");
  for (const change of changes) CHANGES[change]?.(upstream, entries.indexOf(target), random);
  const ending = random(2) ? pick(Object.keys(ENDINGS)) : undefined;
  const hasLookAlike = changes.some((change) => change.startsWith("look-alike"));
  const unended = target.item[0];
  // The same doubt arises when an item is deleted by upstream's adopting the edit.
  const isDeleted = ending === "adopted" && editName === "delete an item";
  upstream.fate = ENDINGS[isDeleted ? "removed" : (ending ?? "")]?.(upstream, hasLookAlike) ?? "stays";
  const { fate } = upstream;
  if (ending && (fate !== "stays" || target.item[0] !== unended)) changes.push(isDeleted ? "removed" : ending);
  if (fate === "removed" || fate === "moved") upstream.entries = entries.filter((entry) => entry !== target);
  // The right result edits both copies of a repeated variable.
  if (fate === "repeated") entries.push(target);
  if (fate === "adopted") target.item = edit(target.item) ?? target.item;

  const current = filesWith();
  if (current.join() === old.join()) return undefined;
  const isUndone = fate === "removed" && !editName.startsWith("delete");
  const decoys = upstream.entries.filter((entry) => entry !== target && suits(editName, entry.item));
  // Deleting the only item of a list may as well mean emptying the list, whichever item it holds by then.
  const isEmptied = editName === "delete an item" && run.items.length === 1 && upstream.entries.length === 1;
  const decoy = isEmptied
    ? undefined
    : (pick(decoys.filter(({ item }) => /other\d/.test(item.join()))) ?? pick(decoys));
  return {
    edit: editName,
    changes,
    old,
    oldPatched,
    current,
    expected: isUndone ? undefined : fate === "adopted" ? current : filesWith(target),
    misplaced: decoy && filesWith(decoy),
  };
}

export function suits(editName: string, item: Item): boolean {
  // A container is the only item with lists of its own that is edited, and only as a whole.
  if (holdsItems(item) && !(has(item, "image") && /a line|an item/.test(editName))) return false;
  const edited = EDITS[editName]?.(item)(item);
  return edited !== undefined && edited.join() !== item.join();
}
