// Follows each list item through the four renders of an upgrade, and gives it the same path step in all of them.
import { isDeepStrictEqual } from "node:util";
import type { Shape } from "../../objects/merge-keys.ts";
import { isFields, listAt, type Value, valueAt } from "../../objects/object.ts";
import { ANY_ITEM, type ItemSteps } from "./flatten.ts";
import { labelOf } from "./item-names.ts";
import { type ItemPairs, itemsOf, type ListItem, matchNamed, matchPatched, matchUpgraded } from "./match-items.ts";

/** The new and the old upstream, each without and with the patch. The first that has an item names it. */
const RENDERS = ["current", "currentPatched", "old", "oldPatched"] as const;

type Render = (typeof RENDERS)[number];
export type InEachRender<T> = Record<Render, T>;
type Lineage = Partial<InEachRender<ListItem>>;

export function inEachRender<T>(make: (render: Render) => T): InEachRender<T> {
  return Object.fromEntries(RENDERS.map((render) => [render, make(render)])) as InEachRender<T>;
}

/** Returns the steps to the items of each list that the patch changes in one object. Untouched items are left out. */
export function followItems(objects: InEachRender<readonly Value[]>, shape: Shape): InEachRender<ItemSteps> {
  const steps = inEachRender(() => new Map<readonly Value[], (string | null)[]>());
  // A render has several values at one place when it repeats an object or a key.
  const visit = (values: InEachRender<readonly Value[]>, shape: Shape): void => {
    if (isUntouched(values)) return;
    const all = Object.values(values).flat();
    for (const key of new Set(all.filter(isFields).flatMap(Object.keys))) {
      const fields = inEachRender((render) => values[render].map((value) => valueAt(value, key) ?? null));
      visit(fields, shape.field(key));
    }
    if (!all.some(Array.isArray)) return;

    const lists = inEachRender((render) => values[render].flatMap((value) => listAt(value)));
    const labels = inEachRender((render) => lists[render].map((): string | null => ANY_ITEM));
    const used = new Map<string, number>();
    for (const lineage of lineagesOf(inEachRender((render) => itemsOf(lists[render], shape)))) {
      const members = inEachRender((render) => lineage[render]?.values ?? []);
      const step = isUntouched(members) ? null : stepTo(lineage, used);
      for (const render of RENDERS) for (const index of lineage[render]?.indexes ?? []) labels[render][index] = step;
      if (step !== null) visit(members, shape.item());
    }
    for (const render of RENDERS) {
      for (const list of values[render].filter(Array.isArray)) {
        steps[render].set(list, labels[render].splice(0, list.length));
      }
    }
  };
  visit(objects, shape);
  return inEachRender((render) => (list, index) => steps[render].get(list)?.[index]);
}

function isUntouched({ old, oldPatched, current, currentPatched }: InEachRender<readonly Value[]>): boolean {
  return isDeepStrictEqual(old, oldPatched) && isDeepStrictEqual(current, currentPatched);
}

/** `used` counts the labels that the list's other items have taken. */
function stepTo(lineage: Lineage, used: Map<string, number>): string {
  const [newest] = RENDERS.flatMap((render) => lineage[render] ?? []);
  const label = newest ? labelOf(newest, newest.indexes[0] ?? 0) : ANY_ITEM;
  const count = (used.get(label) ?? 0) + 1;
  used.set(label, count);
  return count === 1 ? label : `${label.slice(0, -1)} #${count}]`;
}

function lineagesOf({ old, oldPatched, current, currentPatched }: InEachRender<ListItem[]>): Lineage[] {
  const [was, is] = [matchPatched(old, oldPatched), matchPatched(current, currentPatched)];
  unpairReplaced(was, unclaimed(currentPatched, is));
  unpairReplaced(is, unclaimed(oldPatched, was));
  const [wasAdded, isAdded] = [unclaimed(oldPatched, was), unclaimed(currentPatched, is)];

  // If upstream now has an item that the patch used to add, it has adopted that item and not renamed another.
  const adoptable = new Set(matchNamed(wasAdded, current).values());
  const heirs = matchUpgraded(old, current, (item) => !adoptable.has(item));
  // Upstream may also have adopted the name that the patch gave to an item.
  const heirless = [...was].filter(([item]) => !heirs.has(item));
  const namesakes = matchNamed(
    heirless.map(([, patched]) => patched),
    unclaimed(current, heirs),
  );
  for (const [item, patched] of heirless) {
    const heir = namesakes.get(patched);
    if (heir) heirs.set(item, heir);
  }
  const stillAdded = matchUpgraded(wasAdded, isAdded);
  const noLongerAdded = wasAdded.filter((item) => !stillAdded.has(item));
  const adopted = matchNamed(noLongerAdded, unclaimed(current, heirs));

  const inCurrent = (item: ListItem | undefined): Lineage => ({ current: item, currentPatched: item && is.get(item) });
  return [
    ...old.map((item) => ({ old: item, oldPatched: was.get(item), ...inCurrent(heirs.get(item)) })),
    ...noLongerAdded.map((item) => ({ oldPatched: item, ...inCurrent(adopted.get(item)) })),
    ...[...stillAdded].map(([oldPatched, currentPatched]) => ({ oldPatched, currentPatched })),
    ...unclaimed(unclaimed(current, heirs), adopted).map(inCurrent),
    ...unclaimed(isAdded, stillAdded).map((item) => ({ currentPatched: item })),
  ];
}

/** An item that the patch adds whole to one version is no edit of an upstream item in the other version. */
function unpairReplaced(pairs: ItemPairs, added: readonly ListItem[]): void {
  const contents = new Set(added.map(({ content }) => content));
  for (const [plain, patched] of pairs) {
    const sharesKey = plain.isKey && plain.names[0] === patched.names[0];
    if (!sharesKey && plain.content !== patched.content && contents.has(patched.content)) pairs.delete(plain);
  }
}

function unclaimed(items: readonly ListItem[], pairs: ItemPairs): ListItem[] {
  const claimed = new Set(pairs.values());
  return items.filter((item) => !claimed.has(item));
}
