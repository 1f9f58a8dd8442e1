// Finds the values that had an effect in the old chart and have none in the new one. Testing each key would take two
// renders for each. So keys are taken out of the old chart's values in groups, and a group is split only if something
// that it did is missing from the new render.

import { groupBy, split } from "../../base/lists.ts";
import { abbreviate } from "../../base/text.ts";
import type { Tree } from "../../base/tree.ts";
import { formatPath } from "../../objects/field-path.ts";
import type { Value } from "../../objects/object.ts";
import { writeYaml } from "../../objects/write-yaml.ts";
import { type EffectPart, effectPartsOf } from "../../patch/effect/fates.ts";
import { minus, valuesIn, withoutVersions } from "../../patch/effect/flatten.ts";
import { historiesOf } from "../../patch/effect/histories.ts";
import { declaredKeys, likelyKey, undeclaredPart } from "./declared-values.ts";
import type { EffectChange } from "./guard.ts";
import { type Preview, type Previewer, whereItFailed } from "./preview.ts";
import { isOff, type Leaf, SetValues, startsWith, stringsIn } from "./set-values.ts";

interface LostValue extends Leaf {
  /** The objects that the value used to change. */
  readonly objects: readonly string[];
}

/** One release's two versions, and their renders with all of its values. */
interface Upgrade {
  readonly previewer: Previewer;
  readonly values: SetValues;
  readonly oldTree: Tree;
  readonly newTree: Tree;
  readonly before: Preview;
  readonly after: Preview;
}

export async function guardValues(previewer: Previewer, oldTree: Tree, newTree: Tree): Promise<EffectChange[]> {
  const { project, release } = previewer;
  if (release.values.length === 0) return [];
  const [before, after] = await Promise.all([previewer.of(oldTree), previewer.of(newTree)]);
  // The caller deals with a new version that fails. An old version that was no chart had no use for values.
  if (after instanceof Error || ![...oldTree.keys()].some((path) => path.endsWith("Chart.yaml"))) return [];
  const values = new SetValues(project, release);
  const { leaves } = values;
  if (before instanceof Error) {
    const advice = "if you replaced a key that it requires, keep the old key beside the new one for this update";
    const message = `the values cannot be compared, as the old version fails with them (${whereItFailed(before)}); ${advice}`;
    return leaves.length > 0 ? [{ stops: true, message }] : [];
  }

  const upgrade = { previewer, values, oldTree, newTree, before, after };
  const [oldKeys, newKeys] = await Promise.all([declaredKeys(oldTree, release), declaredKeys(newTree, release)]);
  // One key can hide another in a group, so a key that the new chart no longer declares is tested alone.
  const wasDropped = ({ path }: Leaf): boolean => !undeclaredPart(path, oldKeys) && !!undeclaredPart(path, newKeys);
  const suspects = withoutVisible(leaves, after, newTree, [release.releaseName, release.namespace]);
  const groups = groupBy(suspects, (leaf) => (wasDropped(leaf) ? leaf : kindOf(leaf)));
  const lost = (await Promise.all([...groups.values()].map((group) => lostAmong(group, upgrade)))).flat();

  const added = newKeys.filter((key) => !oldKeys.some((old) => startsWith(old, key)));
  return lost.map(({ path, objects }) => {
    const successor = likelyKey(path, added);
    const advice = successor ? `; it may now be ${successor}` : "";
    const loss = `${formatPath(path)} has no effect in the new version, and used to change ${abbreviate(objects, 3)}`;
    return { stops: true, message: `${values.placeOf(path)}: the value ${loss}${advice}` };
  });
}

async function lostAmong(group: readonly Leaf[], upgrade: Upgrade): Promise<LostValue[]> {
  const { previewer, values, oldTree, newTree, before, after } = upgrade;
  const rest = values.without(group.map(({ path }) => path));
  const oldWithout = await previewer.withValues(oldTree, rest);
  if (!(oldWithout instanceof Error) && isEffectPresent(oldWithout, upgrade)) return [];
  const [leaf, ...others] = group as [Leaf, ...Leaf[]];
  if (others.length > 0) return (await Promise.all(split(group, 2).map((half) => lostAmong(half, upgrade)))).flat();

  const newWithout = await previewer.withValues(newTree, rest);
  if (newWithout instanceof Error) return [];
  // A value that the old chart required counts as the cause of all that the chart rendered.
  const isRequired = oldWithout instanceof Error;
  const partsAgainst = (other: Preview): EffectPart[] =>
    historiesOf(
      { without: isRequired ? { objects: [] } : oldWithout, with: before },
      { without: other, with: after },
    ).flatMap(effectPartsOf);
  const parts = partsAgainst(newWithout);
  const missed = parts.filter((part) => part.before && (part.fate !== "absorbed" || isRequired));
  if (parts.some((part) => part.after) || missed.length === 0) return [];
  // Another key may now deliver what a required key did.
  if (isRequired && stringsIn([...after.objects]).some((text) => text.includes(String(leaf.value)))) return [];

  // Taking a key out changes nothing if its value has become the default. Another value shows that the key still works.
  const changed = await previewer.withValues(newTree, values.with([{ ...leaf, value: anotherThan(leaf.value) }]));
  if (changed instanceof Error || partsAgainst(changed).some((part) => part.after)) return [];
  return [{ ...leaf, objects: [...new Set(missed.map(({ object }) => object))] }];
}

function anotherThan(value: Value): Value {
  if (typeof value === "number") return value + 1;
  return typeof value === "string" ? `${value}x` : Array.isArray(value) ? (value.length > 0 ? [] : ["x"]) : !value;
}

/** Taking out a switch hides the keys below it, so switches of each direction are tested apart from the other keys. */
function kindOf({ path, value }: Leaf): "off" | "on" | "other" {
  if (value === true) return /^(disable|skip|no[A-Z])/.test(path.at(-1) ?? "") ? "off" : "on";
  return isOff(value) ? "off" : "other";
}

/** Leaves out each key with a string that is in the new render and can have come from nowhere else. That needs no test. */
function withoutVisible(leaves: readonly Leaf[], render: Preview, chart: Tree, otherInputs: readonly string[]): Leaf[] {
  const rendered = writeYaml([...render.objects]);
  const files = [...chart.values()];
  const strings = leaves.map(({ value }) => stringsIn(value));
  // A short string could also be put together from parts of the chart.
  const isProof = (text: string, index: number): boolean =>
    text.length >= 8 &&
    rendered.includes(text) &&
    !otherInputs.some((input) => input.includes(text) || text.includes(input)) &&
    !strings.some((others, at) => at !== index && others.some((other) => other.includes(text))) &&
    !files.some(({ data }) => data.includes(text));
  return leaves.filter((_, index) => !strings[index]?.some((text) => isProof(text, index)));
}

/** Whether the new render has all that some values added to the old render, and nothing that they took out of it. */
function isEffectPresent(oldWithout: Preview, { values, before: oldWith, after: newWith }: Upgrade): boolean {
  // Version numbers change in every upgrade, except those that the user has set.
  const pinned = stringsIn([...values.layers]).filter((text) => withoutVersions(text) !== text);
  const general = (value: string): string =>
    pinned.some((text) => value.includes(text)) ? value : withoutVersions(value);
  const histories = historiesOf({ without: oldWithout, with: oldWith }, { without: newWith, with: newWith });
  return histories.every(({ before, after }) =>
    [...new Set([...before.without.keys(), ...before.with.keys()])].every((slot) => {
      if (!before.with.has(slot)) return !after.with.has(slot);
      if (!before.without.has(slot) && !after.with.has(slot)) return false;
      const exact = [before.without, before.with, after.with].map((flat) => valuesIn(flat, slot));
      const masked = exact.map((each) => each.map(general));
      // A value may change nothing but a version, such as an image's tag or its suffix.
      const [plain = [], set = [], now = []] = String(masked[0]) === String(masked[1]) ? exact : masked;
      const [gone, arrived] = [new Set(minus(set, now)), new Set(minus(now, set))];
      return (
        !minus(set, plain).some((value) => gone.has(value)) && !minus(plain, set).some((value) => arrived.has(value))
      );
    }),
  );
}
