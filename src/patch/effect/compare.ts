import { isDeepStrictEqual } from "node:util";
import { groupBy } from "../../base/lists.ts";
import { abbreviate } from "../../base/text.ts";
import { describeObject, identityOf, type KubeObject } from "../../objects/object.ts";
import { type EffectFate, type EffectPart, effectPartsOf } from "./fates.ts";
import { ANY_ITEM } from "./flatten.ts";
import { historiesOf, type WithAndWithout } from "./histories.ts";
import type { Inventory } from "./successors.ts";

/** It must hold no random value. */
export interface Rendering {
  readonly objects: readonly KubeObject[];
  /** `object` is in the form of `identityOf`. */
  readonly duplicateKeys: readonly { readonly object: string; readonly key: string }[];
}

export interface UpgradeRenders {
  /** The old upstream, without and with the patch. */
  readonly before: WithAndWithout<Rendering>;
  /** The new upstream, without and with the carried patch. */
  readonly after: WithAndWithout<Rendering>;
}

/** Sentences that name objects and fields but never a value, which may be a Secret's. */
export interface EffectVerdict {
  readonly stops: string[];
  readonly warnings: string[];
}

/** Judges whether a text patch, carried over an upgrade, still does to the rendered objects what it did. */
export function compareEffects({ before, after }: UpgradeRenders): EffectVerdict {
  const inventories = (renders: WithAndWithout<Rendering>): WithAndWithout<Inventory> => ({
    without: groupBy(renders.without.objects, identityOf),
    with: groupBy(renders.with.objects, identityOf),
  });
  const parts = historiesOf(inventories(before), inventories(after)).flatMap(effectPartsOf);
  const fields = parts.some((part) => part.after) ? judgeEffect(parts) : judgeNoEffect(parts);
  const duplicates = judgeDuplicateKeys(before, after);
  return {
    stops: [...duplicates.stops, ...fields.stops],
    warnings: [...duplicates.warnings, ...fields.warnings],
  };
}

function judgeDuplicateKeys(before: WithAndWithout<Rendering>, after: WithAndWithout<Rendering>): EffectVerdict {
  const addedIn = ({ without, with: patched }: WithAndWithout<Rendering>): Rendering["duplicateKeys"] =>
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

function judgeNoEffect(parts: readonly EffectPart[]): EffectVerdict {
  if (parts.length === 0) return { stops: [], warnings: [] };
  const missed = placesOf(withFate(parts, "lost", "orphaned"));
  const reason =
    missed.length > 0 ? `it used to change ${abbreviate(missed, 3)}` : "upstream now gives the same result";
  return { stops: [], warnings: [`the patch no longer changes anything: ${reason}`] };
}

function judgeEffect(parts: readonly EffectPart[]): EffectVerdict {
  // A patched helper template reaches upstream's new objects as it reaches the old ones. So does a patched template
  // that upstream has only now switched on.
  const patterns = new Set(withFate(parts, "kept", "altered").flatMap(patternsOf));
  const wasIdle = !parts.some((part) => part.before);
  const isExpected = (part: EffectPart): boolean =>
    part.fate === "spread" && (wasIdle || patternsOf(part).some((pattern) => patterns.has(pattern)));

  const strays = placesOf(withFate(parts, "strayed", "spread").filter((part) => !isExpected(part)));
  const losses = placesOf(withFate(parts, "lost"));
  const orphans = placesOf(withFate(parts, "orphaned"));
  const reached = placesOf(parts.filter(isExpected));
  const vacated = [...losses, ...orphans];
  const instead = vacated.length > 0 ? ` instead of ${abbreviate(vacated, 3)}` : ", which it used to leave alone";

  return {
    stops: [
      ...strays.map((place) => `the patch now changes ${place}${instead}`),
      ...(strays.length > 0 ? [] : losses.map((place) => `the patch no longer makes its change to ${place}`)),
      ...placesOf(withFate(parts, "overriding")).map(
        (place) => `upstream now sets ${place} itself, and the patch overrides or repeats it`,
      ),
    ],
    warnings: [
      ...(reached.length > 0 ? [`the patch now also changes ${abbreviate(reached, 3)}, new in this version`] : []),
      ...(strays.length > 0 ? [] : orphans.map((place) => `upstream removed what the patch changed at ${place}`)),
      ...placesOf(withFate(parts, "altered")).map((place) => `the patch now gives ${place} another value`),
    ],
  };
}

function withFate(parts: readonly EffectPart[], ...fates: EffectFate[]): EffectPart[] {
  return parts.filter((part) => fates.includes(part.fate));
}

/**
 * Two findings show one habit when they set the same value, or the same field to a value made from the object's name.
 */
function patternsOf({ signature, steps }: EffectPart): string[] {
  return steps.length === 0 ? [signature] : [signature, steps.slice(-2).join("")];
}

/** `spec.replicas of Deployment shop/web`, once for each subtree, as deep as its findings agree. */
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
