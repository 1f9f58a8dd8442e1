// Runs a package's `prepare` steps, which reshape the fetched files before patches apply.
import { KubegraftError, placedMessage, UsageError } from "../base/errors.ts";
import type { Tree } from "../base/tree.ts";
import type { PrepareStep } from "../project/config/upstream.ts";
import { configuredPath } from "../sources/addresses.ts";
import { editManifests } from "./manifests.ts";
import { isObjectStep, needsRendering } from "./object-steps.ts";
import { removePaths, removeSubcharts } from "./remove.ts";
import { patternOf, replaceText } from "./replace.ts";
import { transfer } from "./transfer.ts";

/** Runs the steps in order. In a chart or a kustomization, object steps are skipped here and run at render time. */
export function prepareTree(tree: Tree, steps: readonly PrepareStep[], version?: string, renderPath = ""): Tree {
  const run = (wanted: (step: PrepareStep) => boolean): Tree =>
    steps.reduce((current, step, index) => {
      try {
        return wanted(step) ? applyStep(current, step, version) : current;
      } catch (error) {
        throw error instanceof KubegraftError ? aboutStep(error, step, index) : error;
      }
    }, tree);

  // Whether the package needs rendering depends on the finished tree, because a later step can move a Chart.yaml in or
  // out. A trial run of the steps that change paths finds that out.
  const deferred =
    steps.some(isObjectStep) &&
    needsRendering(
      run((step) => !isObjectStep(step) && !("replace" in step)),
      renderPath,
    );
  return run((step) => !(deferred && isObjectStep(step)));
}

/** Throws a `UsageError` for a step that cannot work on any tree. */
export function validateStep(step: PrepareStep): void {
  if ("replace" in step) patternOf(step.replace);
  for (const path of pathsOf(step)) configuredPath(kindOf(step), path);
}

function pathsOf(step: PrepareStep): readonly string[] {
  if ("remove" in step) return step.remove;
  if ("move" in step) return [step.move.from, step.move.to];
  if ("copy" in step) return [step.copy.from, step.copy.to];
  return "replace" in step ? step.replace.files : [];
}

function applyStep(tree: Tree, step: PrepareStep, version: string | undefined): Tree {
  if ("remove" in step) return removePaths(tree, step.remove);
  if ("removeSubchart" in step) return removeSubcharts(tree, step.removeSubchart);
  if ("move" in step) return transfer(tree, step.move, "move");
  if ("copy" in step) return transfer(tree, step.copy, "copy");
  if ("replace" in step) return replaceText(tree, step.replace, version);
  return editManifests(tree, step);
}

function kindOf(step: PrepareStep): string {
  return Object.keys(step).join();
}

function aboutStep(error: KubegraftError, step: PrepareStep, index: number): KubegraftError {
  const kind = error.message.startsWith(kindOf(step)) ? "" : ` (${kindOf(step)})`;
  const Kind = error instanceof UsageError ? UsageError : KubegraftError;
  return new Kind(error.code, `prepare step ${index + 1}${kind}: ${placedMessage(error)}`, {
    hint: error.hint,
    cause: error,
  });
}
