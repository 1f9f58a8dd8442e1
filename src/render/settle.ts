import { KubegraftError } from "../base/errors.ts";
import type { Notify } from "../base/notice.ts";
import { abbreviate } from "../base/text.ts";
import { withHookJobs } from "../gitops/hook-jobs.ts";
import {
  hookPhase,
  isOnlyFor,
  type Occasion,
  reportHooks,
  whyLeftOut,
  withoutHookAnnotations,
} from "../gitops/hooks.ts";
import { withoutPlaceholders } from "../gitops/placeholders.ts";
import { withPlainAnnotations } from "../gitops/rules.ts";
import { differences } from "../objects/differences.ts";
import { describeObject, identityOf, type KubeObject } from "../objects/object.ts";
import type { Draft } from "./attempt.ts";
import { findGenerated, type TrackedObject } from "./generated/fields.ts";

/** The objects that a package syncs, each once, with their generated fields found. */
export function settleObjects(draft: Omit<Draft, "written">, occasion: Occasion, notify: Notify): TrackedObject[] {
  const syncable = (given: readonly KubeObject[]): KubeObject[] =>
    withHookJobs(given.map(withPlainAnnotations).map(withoutPlaceholders), draft.release.retryJobs);
  const [objects, probe] = [syncable(draft.objects), draft.probe && syncable(draft.probe)];
  if (probe && probe.length !== objects.length) {
    throw new KubegraftError("unstable-chart", "which objects the package has depends on a generated value", {
      hint: "Set that value, or select the object by something else in your patch or app.",
    });
  }
  reportHooks(objects, notify);
  const settled = new Map<string, TrackedObject>();
  for (const entry of findGenerated(objects, probe ?? [])) {
    if (whyLeftOut(entry.object, objects) || (occasion === "install" && isOnlyFor("upgrade", entry.object))) continue;
    const twin = settled.get(identityOf(entry.object));
    settled.set(identityOf(entry.object), twin ? oneOf(twin, entry, draft.originsOf) : entry);
  }
  return [...settled.values()];
}

function rank({ object }: TrackedObject): number {
  return ["pre", undefined, "post"].indexOf(hookPhase(object));
}

/** Of a hook and its equal twin, the one that syncs first serves both. Where they differ, Helm leaves the last. */
function oneOf(a: TrackedObject, b: TrackedObject, originsOf: Draft["originsOf"]): TrackedObject {
  const [first, last] = rank(b) < rank(a) ? [b, a] : [a, b];
  const [difference] = differences(withoutHookAnnotations(a.object), withoutHookAnnotations(b.object));
  if (difference === undefined) return first;
  if (rank(first) !== rank(last)) return last;
  const origins = [...new Set(originsOf?.(a.object))];
  const where = origins.length > 0 ? `, in ${abbreviate(origins)}` : "";
  throw new KubegraftError(
    "duplicate-object",
    `${describeObject(a.object)} is defined twice, differently (at ${difference.path.join(".") || "its top"})${where}`,
    { hint: "Remove one of them with a patch or a `prepare` step." },
  );
}
