// Text that merges cleanly can still change other objects or fields than before. To catch that, this folder compares
// four renders: the old and the new upstream, each without and with the patch.
import { isDeepStrictEqual } from "node:util";
import { abbreviate } from "../../base/text.ts";
import { describeObject, identityOf, type KubeObject } from "../../objects/object.ts";
import { type EffectFate, type EffectPart, effectPartsOf } from "./fates.ts";
import { ANY_ITEM } from "./flatten.ts";
import { historiesOf, type WithAndWithout } from "./histories.ts";

/** The objects of one render. It must be a steady render, so that every difference is a real change. */
export interface SteadyRender {
  readonly objects: readonly KubeObject[];
  /** The keys that an object's YAML repeats. `object` is that object's `identityOf`. */
  readonly duplicateKeys: readonly { readonly object: string; readonly key: string }[];
}

export interface UpgradeRenders {
  /** The old upstream, without and with the patch. */
  readonly before: WithAndWithout<SteadyRender>;
  /** The new upstream, without and with the carried patch. */
  readonly after: WithAndWithout<SteadyRender>;
}

/** Messages for the user. They name objects and fields but never a value, which could come from a Secret. */
export interface EffectVerdict {
  readonly stops: string[];
  readonly warnings: string[];
}

/** Judges whether a text patch, carried over an upgrade, still does to the rendered objects what it did. */
export function compareEffects({ before, after }: UpgradeRenders): EffectVerdict {
  const parts = historiesOf(before, after).flatMap(effectPartsOf);
  const fields = judgeEffect(parts);
  const duplicates = judgeDuplicateKeys(before, after);
  return {
    stops: [...duplicates.stops, ...fields.stops],
    warnings: [...duplicates.warnings, ...fields.warnings],
  };
}

function judgeDuplicateKeys(before: WithAndWithout<SteadyRender>, after: WithAndWithout<SteadyRender>): EffectVerdict {
  const addedIn = ({ without, with: patched }: WithAndWithout<SteadyRender>): SteadyRender["duplicateKeys"] =>
    patched.duplicateKeys.filter((one) => !without.duplicateKeys.some((other) => isDeepStrictEqual(one, other)));
  const verdict: EffectVerdict = { stops: [], warnings: [] };
  for (const duplicate of addedIn(after)) {
    const object = after.with.objects.find((candidate) => identityOf(candidate) === duplicate.object);
    const where = `the key "${duplicate.key}" in ${object ? describeObject(object) : duplicate.object}`;
    if (addedIn(before).some((old) => isDeepStrictEqual(old, duplicate))) {
      verdict.warnings.push(`the patch duplicates ${where}, as it did before the upgrade`);
    } else verdict.stops.push(`the patch now duplicates ${where}`);
  }
  return verdict;
}

function judgeEffect(parts: readonly EffectPart[]): EffectVerdict {
  // A change to an object that is new upstream is expected in two cases. A patched helper template changes new objects
  // just as it changes the old ones. Or the patch had no effect before, and upstream has now switched its template on.
  const patterns = new Set(withFate(parts, "kept", "altered").flatMap(patternsOf));
  const wasIdle = !parts.some((part) => part.before);
  // A change that leaves one item of an object and reaches another has slipped, even if the patch repeats it elsewhere.
  const vacancies = new Set(withFate(parts, "orphaned").map(({ object, signature }) => `${object} ${signature}`));
  const isExpected = (part: EffectPart): boolean =>
    part.fate === "spread" &&
    !vacancies.has(`${part.object} ${part.signature}`) &&
    (wasIdle || patternsOf(part).some((pattern) => patterns.has(pattern)));

  const strays = placesOf(withFate(parts, "strayed", "spread").filter((part) => !isExpected(part)));
  const losses = placesOf(withFate(parts, "lost"));
  const orphans = placesOf(withFate(parts, "orphaned"));
  const reached = placesOf(parts.filter(isExpected));
  const vacated = [...losses, ...orphans];
  const instead = vacated.length > 0 ? ` instead of ${abbreviate(vacated, 3)}` : ", which it used to leave alone";

  const say = (fate: EffectFate, message: (place: string) => string): string[] =>
    placesOf(withFate(parts, fate)).map(message);
  const isIdle = !parts.some((part) => part.after);
  const isAbsorbed = isIdle && vacated.length === 0 && parts.length > 0;
  // If nothing is left of the patch, only the user can tell whether something else has taken over its target's job.
  const removals =
    strays.length > 0 ? [] : orphans.map((place) => `upstream removed what the patch changed at ${place}`);

  return {
    stops: [
      ...strays.map((place) => `the patch now changes ${place}${instead}`),
      ...(strays.length > 0 ? [] : losses.map((place) => `the patch no longer makes its change to ${place}`)),
      ...(isIdle ? removals : []),
      ...say("overriding", (place) => `upstream now sets ${place} itself, and the patch overrides or repeats it`),
      ...say("defeated", (place) => `upstream now sets ${place} again after the patch does, and the last one wins`),
      ...say("widened", (place) => `upstream now applies ${place} to more than the patch was written for`),
    ],
    warnings: [
      ...(isAbsorbed ? ["the patch no longer changes anything: upstream now gives the same result"] : []),
      ...(reached.length > 0 ? [`the patch now also changes ${abbreviate(reached, 3)}, new in this version`] : []),
      ...(isIdle ? [] : removals),
      ...say("altered", (place) => `the patch now gives ${place} another value`),
    ],
  };
}

function withFate(parts: readonly EffectPart[], ...fates: EffectFate[]): EffectPart[] {
  return parts.filter((part) => fates.includes(part.fate));
}

/**
 * Returns keys that are equal for two parts that do the same thing: they set the same value, or they set the same
 * field, whose value may be made from the object's name.
 */
function patternsOf({ signature, steps }: EffectPart): string[] {
  return steps.length === 0 ? [signature] : [signature, steps.slice(-2).join("")];
}

/**
 * Describes where the parts are, as in `spec.replicas of Deployment shop/web`. Parts in one subtree are described once,
 * by the longest path that they share.
 */
function placesOf(parts: readonly EffectPart[]): string[] {
  const subtrees = new Map<string, Pick<EffectPart, "object" | "steps">>();
  for (const { object, steps, depth } of parts) {
    const id = `${object} ${steps.slice(0, depth).join("")}`;
    const known = subtrees.get(id)?.steps ?? steps;
    const fork = known.findIndex((step, index) => step !== steps[index] || step === ANY_ITEM);
    subtrees.set(id, { object, steps: fork < 0 ? known : known.slice(0, fork) });
  }
  return [...subtrees.values()].map(({ object, steps }) =>
    steps.length > 0 ? `${steps.join("").replace(/^\./, "")} of ${object}` : object,
  );
}
