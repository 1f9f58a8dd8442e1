import { placedMessage } from "../../base/errors.ts";
import { changedPaths } from "../../base/tree.ts";
import { compareEffects, type EffectVerdict } from "../../patch/effect/compare.ts";
import type { PatchStep } from "../series.ts";
import type { EffectChange } from "./guard.ts";
import { type Previewer, whereItFailed } from "./preview.ts";

/** A patch that was applied to the old upstream, and has been carried to a different one. */
type CarriedStep = PatchStep & { readonly before: NonNullable<PatchStep["before"]> };

/** Compares the whole series first, which takes four renders. Only a difference makes it look for the patch at fault. */
export async function guardPatches(previewer: Previewer, series: readonly PatchStep[]): Promise<EffectChange[]> {
  const steps = series.filter(isCarried);
  if (steps.length === 0) return [];
  if (steps.length > 1 && steps.length === series.length) {
    const whole = await judge(previewer, steps);
    if (whole?.stops.length === 0 && whole.warnings.length === 0) return [];
  }

  const changes: EffectChange[] = [];
  // The package may render only once a later patch is applied too. Such patches are judged together.
  let group: CarriedStep[] = [];
  for (const step of steps) {
    group.push(step);
    const verdict =
      (await judge(previewer, group)) ?? (step === steps.at(-1) ? await unjudged(previewer, group) : undefined);
    if (verdict === undefined) continue;
    changes.push(...changesOf(group, verdict));
    group = [];
  }
  return changes;
}

function isCarried(step: PatchStep): step is CarriedStep {
  return step.before !== undefined && changedPaths(step.before.without, step.base).length > 0;
}

/** Returns `undefined` unless the package renders after these patches, both in the old version and in the new one. */
async function judge(previewer: Previewer, group: readonly CarriedStep[]): Promise<EffectVerdict | undefined> {
  const [oldWithout, oldWith, newWithout, newWith] = await rendersOf(previewer, group);
  if (oldWith instanceof Error || newWith instanceof Error) return undefined;
  if (oldWithout instanceof Error && newWithout instanceof Error) {
    // There is nothing to compare with, but making the package render is an effect, and that effect is kept.
    return {
      stops: [],
      warnings: ["the package does not render without the patch, so check its other changes yourself"],
    };
  }
  if (oldWithout instanceof Error) {
    const isAdopted = group.every(({ result }) => result.verdict === "upstream");
    return { stops: isAdopted ? [] : ["the package no longer needs the patch to render"], warnings: [] };
  }
  if (newWithout instanceof Error)
    return { stops: [`its effect cannot be compared, as upstream fails (${whereItFailed(newWithout)})`], warnings: [] };
  return compareEffects({
    before: { without: oldWithout, with: oldWith },
    after: { without: newWithout, with: newWith },
  });
}

/** Explains why the last patches of a series could not be judged. */
async function unjudged(previewer: Previewer, group: readonly CarriedStep[]): Promise<EffectVerdict> {
  const [, oldWith, newWithout, newWith] = await rendersOf(previewer, group);
  if (newWith instanceof Error) {
    // If upstream fails by itself, the patch is not the cause, and `guardUpgrade` reports that error.
    const stops = newWithout instanceof Error ? [] : [`the patch now breaks the render: ${placedMessage(newWith)}`];
    return { stops, warnings: [] };
  }
  const cause = oldWith instanceof Error ? whereItFailed(oldWith) : "";
  return {
    stops: [`its effect cannot be compared, as the old version fails with today's settings (${cause})`],
    warnings: [],
  };
}

function rendersOf(previewer: Previewer, group: readonly CarriedStep[]) {
  const [first, last] = [group[0], group.at(-1)] as [CarriedStep, CarriedStep];
  const patched = last.result.verdict === "conflict" ? last.base : last.result.tree;
  return Promise.all([
    previewer.of(first.before.without),
    previewer.of(last.before.with),
    previewer.of(first.base),
    previewer.of(patched),
  ]);
}

function changesOf(group: readonly CarriedStep[], { stops, warnings }: EffectVerdict): EffectChange[] {
  const [step] = group as [CarriedStep];
  const isRetired = group.every(({ result }) => result.verdict === "upstream");
  // A retired patch is meant to change nothing now, and the user may have given it up on purpose.
  if (isRetired && (stops.length === 0 || step.byHand)) return [];
  const places = group.map(({ patch }) => patch.place).join(" with ");
  const text = isRetired ? "looks as if upstream contains it" : "fits the new text";
  // The user has just seen a patch that was resolved by hand, so that only gets a warning.
  const mayStop = !group.some(({ byHand }) => byHand);
  return [
    ...stops.map((reason) => ({ step, stops: mayStop, message: `${places} ${text}, but ${reason}` })),
    ...warnings.map((reason) => ({ step, stops: false, message: `${places}: ${reason}` })),
  ];
}
