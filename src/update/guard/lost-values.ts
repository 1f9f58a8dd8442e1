// Finds the values that had an effect in the old chart and have none in the new one. Testing each key would take two
// renders for each. So keys are taken out of the old chart's values in groups, and a group is split only if something
// that it did is missing from the new render.

import { placedMessage } from "../../base/errors.ts";
import { groupBy, split } from "../../base/lists.ts";
import { abbreviate } from "../../base/text.ts";
import type { Tree } from "../../base/tree.ts";
import { formatPath } from "../../objects/field-path.ts";
import { writeYaml } from "../../objects/write-yaml.ts";
import { effectPartsOf } from "../../patch/effect/fates.ts";
import { minus, valuesIn, withoutVersions } from "../../patch/effect/flatten.ts";
import { historiesOf } from "../../patch/effect/histories.ts";
import { declaredKeys, likelyKey } from "./declared-values.ts";
import type { EffectChange } from "./guard.ts";
import type { Preview, Previewer } from "./preview.ts";
import { isOff, type Leaf, SetValues, startsWith, stringsIn } from "./set-values.ts";

interface LostValue extends Leaf {
  /** The objects that the value used to change. */
  readonly objects: readonly string[];
}

export async function guardValues(previewer: Previewer, oldTree: Tree, newTree: Tree): Promise<EffectChange[]> {
  const { project, release } = previewer;
  if (release.values.length === 0) return [];
  const [before, after] = await Promise.all([previewer.of(oldTree), previewer.of(newTree)]);
  // The caller deals with a new version that fails. An old version that was no chart had no use for values.
  if (after instanceof Error || (before instanceof Error && before.code === "unused-values")) return [];
  const values = new SetValues(project, release);
  const { leaves } = values;
  if (before instanceof Error) {
    const message = `the values cannot be compared, as the old version fails with them: ${placedMessage(before)}`;
    return leaves.length > 0 ? [{ stops: true, message }] : [];
  }

  const pinned = leaves.flatMap(({ value }) => stringsIn(value)).filter((text) => withoutVersions(text) !== text);
  const search = async (group: readonly Leaf[]): Promise<LostValue[]> => {
    const rest = values.without(group.map(({ path }) => path));
    const oldWithout = await previewer.withValues(oldTree, rest);
    if (!(oldWithout instanceof Error) && isEffectPresent(oldWithout, before, after, pinned)) return [];
    if (group.length > 1) return (await Promise.all(split(group, 2).map(search))).flat();

    const newWithout = await previewer.withValues(newTree, rest);
    if (newWithout instanceof Error) return [];
    // A value that the old chart required counts as the cause of all that the chart rendered.
    const without = oldWithout instanceof Error ? { objects: [] } : oldWithout;
    const parts = historiesOf({ without, with: before }, { without: newWithout, with: after }).flatMap(effectPartsOf);
    const missed = parts.filter((part) => part.before && (part.fate !== "absorbed" || oldWithout instanceof Error));
    if (parts.some((part) => part.after) || missed.length === 0) return [];
    return group.map((leaf) => ({ ...leaf, objects: [...new Set(missed.map(({ object }) => object))] }));
  };
  const suspects = withoutVisible(leaves, after, newTree, [release.releaseName, release.namespace]);
  const lost = (await Promise.all([...groupBy(suspects, kindOf).values()].map(search))).flat();
  if (lost.length === 0) return [];

  const [oldKeys, newKeys] = await Promise.all([declaredKeys(oldTree, release), declaredKeys(newTree, release)]);
  const added = newKeys.filter((key) => !oldKeys.some((old) => startsWith(old, key)));
  return lost.map(({ path, objects }) => {
    const successor = likelyKey(path, added);
    const advice = successor ? `; it may now be ${successor}` : "";
    const loss = `${formatPath(path)} has no effect in the new version, and used to change ${abbreviate(objects, 3)}`;
    return { stops: true, message: `${values.placeOf(path)}: the value ${loss}${advice}` };
  });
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
function isEffectPresent(oldWithout: Preview, oldWith: Preview, newWith: Preview, pinned: readonly string[]): boolean {
  // Version numbers change in every upgrade, except those that the user has set.
  const general = (value: string): string =>
    pinned.some((text) => value.includes(text)) ? value : withoutVersions(value);
  const histories = historiesOf({ without: oldWithout, with: oldWith }, { without: newWith, with: newWith });
  return histories.every(({ before, after }) =>
    [...new Set([...before.without.keys(), ...before.with.keys()])].every((slot) => {
      if (!before.with.has(slot)) return !after.with.has(slot);
      if (!before.without.has(slot) && !after.with.has(slot)) return false;
      const [plain, set, now] = [before.without, before.with, after.with].map((flat) =>
        valuesIn(flat, slot).map(general),
      ) as [string[], string[], string[]];
      const [gone, arrived] = [new Set(minus(set, now)), new Set(minus(now, set))];
      return (
        !minus(set, plain).some((value) => gone.has(value)) && !minus(plain, set).some((value) => arrived.has(value))
      );
    }),
  );
}
