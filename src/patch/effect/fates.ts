import { factsOf } from "./comebacks.ts";
import { flagOf, isDefeated } from "./defeats.ts";
import { ANY_ITEM, EMPTY_MAP, type FlatObject, isKeyedItem, minus, valuesIn, withoutVersions } from "./flatten.ts";
import type { ObjectHistory, WithAndWithout } from "./histories.ts";

/** What became of one part of a patch's effect in the upgrade. */
export type EffectFate =
  /** The patch makes the same change as before. */
  | "kept"
  /** The patch sets the same field to another value, and no change in upstream's own value explains that. */
  | "altered"
  /** Upstream now makes this change itself. */
  | "absorbed"
  /** Upstream removed the object or list item that the patch changed. */
  | "orphaned"
  /** The patch no longer makes this change, and neither does upstream. */
  | "lost"
  /** The patch still makes this change, but a later variable or flag of the same name now overrides it. */
  | "defeated"
  /** The patch adds to a list item that upstream has extended to other subjects, such as a rule for more resources. */
  | "widened"
  /** The patch used to add a value, and now overrides or repeats a value of upstream's. */
  | "overriding"
  /** The patch now changes something that both versions have, and that it used to leave alone. */
  | "strayed"
  /** The patch now changes an object or list item that only the new version has. */
  | "spread";

/** One thing that a patch does, or used to do, to a field or to a whole object. */
export interface EffectPart {
  readonly fate: EffectFate;
  readonly object: string;
  /** The path to the field, or empty if the patch adds or removes the whole object. */
  readonly steps: readonly string[];
  /** How many steps lead to the subtree that the patch adds or removes. Parts in one subtree are reported together. */
  readonly depth: number;
  /** A key that is equal for two parts in which the patch does the same thing. */
  readonly signature: string;
  /** Whether the patch makes this change to the old version (`before`) and to the new one (`after`). */
  readonly before: boolean;
  readonly after: boolean;
}

/** The word must end there, or every annotation of `vault.hashicorp.com` would count as a checksum. */
const CHECKSUM = /\.annotations[.[].*(checksum|hash)(e?s)?(?![a-z])/i;

interface SlotEdit {
  readonly gained: readonly string[];
  readonly dropped: readonly string[];
}

export function effectPartsOf(history: ObjectHistory): EffectPart[] {
  if (existenceEdit(history.before) || existenceEdit(history.after)) return [judgeExistence(history)];
  const { before, after } = history;
  const slots = new Map([...before.without, ...before.with, ...after.without, ...after.with]);
  return [...slots].flatMap(([name, { steps }]) => {
    const [was, is] = [editOf(before, name), editOf(after, name)];
    const inPlace = fateOf(history, steps, was, is);
    if (inPlace === undefined) return [];
    const fate = was && hasMoved(history, name, inPlace, was) ? "lost" : inPlace;
    const { gained = [] } = is ?? was ?? {};
    const signature = `${steps.at(-1)} ${gained.map(withoutVersions).sort()}`;
    const depth = depthOf(was ? before : after, steps);
    return [{ fate, object: history.name, steps, depth, signature, before: !!was, after: !!is }];
  });
}

function existenceEdit({ without, with: patched }: WithAndWithout<FlatObject>): "adds" | "removes" | undefined {
  if (without.has("") === patched.has("")) return undefined;
  return patched.has("") ? "adds" : "removes";
}

/** Judges an object that the patch adds or removes by its presence alone, as its fields follow upstream's helpers. */
function judgeExistence(history: ObjectHistory): EffectPart {
  const { name, before, after } = history;
  const [was, is] = [existenceEdit(before), existenceEdit(after)];
  const changesFields = [...after.with.keys()].some((slot) => editOf(after, slot));
  const judge = (): EffectFate => {
    if (was === is) return "kept";
    if (was === undefined) return before.without.has("") ? "strayed" : "spread";
    if (was === "removes") return after.with.has("") || hasDissolved(history) ? "lost" : "absorbed";
    if (!after.with.has("")) return "lost";
    return changesFields ? "overriding" : "absorbed";
  };
  const signature = is ?? was ?? "";
  return {
    fate: judge(),
    object: name,
    steps: [],
    depth: 0,
    signature,
    before: !!was,
    after: !!is || changesFields,
  };
}

function editOf(flat: WithAndWithout<FlatObject>, name: string): SlotEdit | undefined {
  // Filling or emptying a map shows in the slots of its fields.
  const isInBoth = flat.without.has(name) && flat.with.has(name);
  const valuesOf = (object: FlatObject): string[] =>
    valuesIn(object, name).filter((value) => !isInBoth || value !== EMPTY_MAP);
  const [without, patched] = [valuesOf(flat.without), valuesOf(flat.with)];
  // A checksum annotation only echoes a change made elsewhere.
  if (CHECKSUM.test(name) && without.length === patched.length) return undefined;
  const edit = { gained: minus(patched, without), dropped: minus(without, patched) };
  return edit.gained.length + edit.dropped.length > 0 ? edit : undefined;
}

/** Whether most of what the list items of a removed object held has turned up in other objects. */
function hasDissolved({ before, hasArrived }: ObjectHistory): boolean {
  const facts = [...before.without.values()].flatMap((slot) => factsOf(slot, slot.values));
  return facts.filter(hasArrived).length > facts.length / 2;
}

/** Whether something that upstream seems to have removed has only moved to another list item or object. */
function hasMoved({ before, hasArrived }: ObjectHistory, name: string, fate: EffectFate, was: SlotEdit): boolean {
  const slot = before.without.get(name) ?? before.with.get(name);
  if (slot === undefined) return false;
  if (fate === "orphaned") return slot.about.some(hasArrived);
  return fate === "absorbed" && was.gained.length === 0 && factsOf(slot, was.dropped).some(hasArrived);
}

function fateOf(
  history: ObjectHistory,
  steps: readonly string[],
  was?: SlotEdit,
  is?: SlotEdit,
): EffectFate | undefined {
  if (was === undefined) return is && judgeNewEdit(history, steps);
  if (is && overrides(history, steps, was, is)) return "overriding";
  if (is && isDefeated(history, steps, was.gained, is.gained)) return "defeated";
  if (is && was.dropped.length === 0 && isWidened(history, steps.join(""))) return "widened";
  if (!is && ownersOf(steps).some((owner) => history.before.without.has(owner) && !history.after.without.has(owner))) {
    return was.gained.length > 0 ? "orphaned" : "absorbed";
  }

  const name = steps.join("");
  const { before, after } = history;
  const general = (values: readonly string[] = []): string[] => values.map(withoutVersions);
  // Versions are normally masked, which would hide an edit that only pins a version.
  const pinsVersion = minus(general(was.gained), general(was.dropped)).length === 0 && was.gained.length > 0;
  const view = pinsVersion && !is ? (values: readonly string[] = []) => [...values] : general;

  const newUpstream = minus(view(valuesIn(after.without, name)), view(valuesIn(before.without, name)));
  const missing = minus(minus(view(was.gained), view(is?.gained)), newUpstream);
  const substitutes = minus(view(is?.gained), view(was.gained)).filter((value) => value !== "");
  const newlyRendered = new Set(minus(view(valuesIn(after.with, name)), view(valuesIn(before.with, name))));
  const returned = minus(view(was.dropped), view(is?.dropped)).some((value) => newlyRendered.has(value));

  if (returned || isBack(history, steps, was) || missing.length > substitutes.length) return "lost";
  if (!is) return "absorbed";
  return missing.length > 0 && minus(view(is.dropped), view(was.dropped)).length === 0 ? "altered" : "kept";
}

/** Whether a field, list value or flag that the patch got rid of is there again, with whatever value. */
function isBack({ before, after }: ObjectHistory, steps: readonly string[], was: SlotEdit): boolean {
  const [old, current] = [valuesIn(before.with, steps.join("")), valuesIn(after.with, steps.join(""))];
  if (steps.at(-1) !== ANY_ITEM) return old.length === 0 && current.length > 0;
  const nameOf = (value: string): string => flagOf(value) ?? withoutVersions(value);
  const [had, has] = [new Set(old.map(nameOf)), new Set(current.map(nameOf))];
  return was.dropped.map(nameOf).some((name) => has.has(name) && !had.has(name));
}

/** Whether the slot's item keeps a subject and gains another. A part of an old subject, like `pods/log`, is not new. */
function isWidened({ before, after }: ObjectHistory, name: string): boolean {
  const [old, current] = [before.with.get(name), after.with.get(name)];
  // A patch that adds a subject of its own does nothing to upstream's other subjects.
  if (!old || !current || old.about.some((subject) => subject.includes(`[${old.inItem.slice(1, -2)}=`))) return false;
  const known = new Set(old.about.map((subject) => subject.replace(/(\/.*)?\]$/, "")));
  const isKnown = current.about.map((subject) => known.has(subject.replace(/(\/.*)?\]$/, "")));
  return isKnown.includes(true) && isKnown.includes(false);
}

function judgeNewEdit({ before, after }: ObjectHistory, steps: readonly string[]): EffectFate {
  // A block that the patch adds or removes whole may gain fields, such as a sidecar that uses upstream's helpers.
  const whole = prefixesOf(steps).some(
    (prefix) =>
      before.without.has(prefix) !== before.with.has(prefix) &&
      before.without.has(prefix) === after.without.has(prefix) &&
      before.with.has(prefix) === after.with.has(prefix),
  );
  if (whole) return "kept";
  return ownersOf(steps).some((owner) => after.without.has(owner) && !before.with.has(owner)) ? "spread" : "strayed";
}

function overrides({ before, after }: ObjectHistory, steps: readonly string[], was: SlotEdit, is: SlotEdit): boolean {
  if (was.dropped.length > 0) return false;
  if (is.dropped.length > 0) return true;
  const [old, current] = [valuesIn(before.without, steps.join("")), valuesIn(after.without, steps.join(""))];
  // A repeated `env` name or command-line flag drops no value, but still overrides, because the last one wins.
  if (!steps.includes(ANY_ITEM)) return old.length === 0 && current.length > 0;
  const [oldFlags, flags] = [new Set(flagsIn(old)), new Set(flagsIn(current))];
  return flagsIn(is.gained).some((flag) => flags.has(flag) && !oldFlags.has(flag));
}

function flagsIn(values: readonly string[]): string[] {
  return values.flatMap((value) => flagOf(value) ?? []);
}

/** Lists the names of the slots from the top of the object down to the slot at `steps`. */
function prefixesOf(steps: readonly string[]): string[] {
  return ["", ...steps.map((_, index) => steps.slice(0, index + 1).join(""))];
}

/** Lists the names of the object's own slot and of each keyed list item that contains the slot at `steps`. */
function ownersOf(steps: readonly string[]): string[] {
  return prefixesOf(steps).filter((_, length) => length === 0 || isKeyedItem(steps[length - 1] ?? ""));
}

function depthOf(flat: WithAndWithout<FlatObject>, steps: readonly string[]): number {
  const depth = prefixesOf(steps).findIndex((prefix) => flat.without.has(prefix) !== flat.with.has(prefix));
  const list = steps.indexOf(ANY_ITEM);
  return Math.min(depth < 0 ? steps.length : depth, list < 0 ? steps.length : list);
}
