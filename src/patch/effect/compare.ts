import { isDeepStrictEqual } from "node:util";
import { remember } from "../../base/parallel.ts";
import { abbreviate } from "../../base/text.ts";
import { describeObject, identityOf, type KubeObject } from "../../objects/object.ts";
import { ANY_ITEM } from "./flatten.ts";
import { type Finding, findingsOf, type Outcome } from "./fates.ts";
import { type Pair, subjectsOf } from "./histories.ts";
import type { Inventory } from "./successors.ts";

/** It must hold no random value. */
export interface Rendering {
  readonly objects: readonly KubeObject[];
  /** `object` is in the form of `identityOf`. */
  readonly duplicateKeys: readonly { readonly object: string; readonly key: string }[];
}

export interface Renderings {
  /** The old upstream, without and with the patch. */
  readonly before: Pair<Rendering>;
  /** The new upstream, without and with the carried patch. */
  readonly after: Pair<Rendering>;
}

/** Sentences that name objects and fields but never a value, which may be a Secret's. */
export interface EffectVerdict {
  readonly stops: string[];
  readonly warnings: string[];
}

function inventoryOf({ objects }: Rendering): Inventory {
  const inventory = new Map<string, KubeObject[]>();
  for (const object of objects) remember(inventory, identityOf(object), () => []).push(object);
  return inventory;
}

/** Judges whether a text patch, carried over an upgrade, still does to the rendered objects what it did. */
export function compareEffects({ before, after }: Renderings): EffectVerdict {
  const inventories = (renders: Pair<Rendering>): Pair<Inventory> => ({
    without: inventoryOf(renders.without),
    with: inventoryOf(renders.with),
  });
  const findings = subjectsOf(inventories(before), inventories(after)).flatMap(findingsOf);
  const fields = findings.some((finding) => finding.after) ? judgeEffect(findings) : judgeNoEffect(findings);
  const duplicates = judgeDuplicateKeys(before, after);
  return {
    stops: [...duplicates.stops, ...fields.stops],
    warnings: [...duplicates.warnings, ...fields.warnings],
  };
}

function judgeDuplicateKeys(before: Pair<Rendering>, after: Pair<Rendering>): EffectVerdict {
  const addedIn = ({ without, with: patched }: Pair<Rendering>): Rendering["duplicateKeys"] =>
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

function judgeNoEffect(findings: readonly Finding[]): EffectVerdict {
  if (findings.length === 0) return { stops: [], warnings: [] };
  const missed = placesOf(withOutcome(findings, "lost", "orphaned"));
  const reason =
    missed.length > 0 ? `it used to change ${abbreviate(missed, 3)}` : "upstream now gives the same result";
  return { stops: [], warnings: [`the patch no longer changes anything: ${reason}`] };
}

function judgeEffect(findings: readonly Finding[]): EffectVerdict {
  // A patched helper template reaches upstream's new objects as it reaches the old ones. So does a patched template
  // that upstream has only now switched on.
  const habits = new Set(withOutcome(findings, "kept", "altered").flatMap(habitsOf));
  const wasIdle = !findings.some((finding) => finding.before);
  const isExpected = (finding: Finding): boolean =>
    finding.outcome === "spread" && (wasIdle || habitsOf(finding).some((habit) => habits.has(habit)));

  const strays = placesOf(withOutcome(findings, "strayed", "spread").filter((finding) => !isExpected(finding)));
  const losses = placesOf(withOutcome(findings, "lost"));
  const orphans = placesOf(withOutcome(findings, "orphaned"));
  const reached = placesOf(findings.filter(isExpected));
  const vacated = [...losses, ...orphans];
  const instead = vacated.length > 0 ? ` instead of ${abbreviate(vacated, 3)}` : ", which it used to leave alone";

  return {
    stops: [
      ...strays.map((place) => `the patch now changes ${place}${instead}`),
      ...(strays.length > 0 ? [] : losses.map((place) => `the patch no longer makes its change to ${place}`)),
      ...placesOf(withOutcome(findings, "overriding")).map(
        (place) => `upstream now sets ${place} itself, and the patch overrides or repeats it`,
      ),
    ],
    warnings: [
      ...(reached.length > 0 ? [`the patch now also changes ${abbreviate(reached, 3)}, new in this version`] : []),
      ...(strays.length > 0 ? [] : orphans.map((place) => `upstream removed what the patch changed at ${place}`)),
      ...placesOf(withOutcome(findings, "altered")).map((place) => `the patch now gives ${place} another value`),
    ],
  };
}

function withOutcome(findings: readonly Finding[], ...outcomes: Outcome[]): Finding[] {
  return findings.filter((finding) => outcomes.includes(finding.outcome));
}

/**
 * Two findings show one habit when they set the same value, or the same field to a value made from the object's name.
 */
function habitsOf({ signature, steps }: Finding): string[] {
  return steps.length === 0 ? [signature] : [signature, steps.slice(-2).join("")];
}

/** `spec.replicas of Deployment shop/web`, once for each subtree, as deep as its findings agree. */
function placesOf(findings: readonly Finding[]): string[] {
  const subtrees = new Map<string, Pick<Finding, "object" | "steps">>();
  for (const { object, steps, depth } of findings) {
    const id = `${object} ${steps.slice(0, depth).join("")}`;
    const known = subtrees.get(id)?.steps ?? steps;
    const fork = known.findIndex((step, index) => step !== steps[index] || step === ANY_ITEM);
    subtrees.set(id, { object, steps: fork < 0 ? known : known.slice(0, fork) });
  }
  return [...subtrees.values()].map(({ object, steps }) =>
    steps.length > 0 ? `${steps.join("").replace(/^\./, "")} of ${object}` : object,
  );
}
