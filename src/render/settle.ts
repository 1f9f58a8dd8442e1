import { hookPhase, reportHooks, whyLeftOut, withoutHookAnnotations } from "../gitops/hooks.ts";
import { withPlainAnnotations } from "../gitops/rules.ts";
import { describeObject, identityOf, type KubeObject } from "../objects/object.ts";
import { KubegraftError } from "../project/errors.ts";
import type { Notify } from "../project/notice.ts";
import { abbreviate } from "../project/text.ts";
import type { Draft } from "./attempt.ts";
import { differences } from "./differences.ts";
import { findGenerated, type RenderedObject } from "./generated.ts";

/** The objects that a package syncs, each once, with their generated fields found. */
export function settleObjects({ objects, probe, originsOf }: Omit<Draft, "written">, notify: Notify): RenderedObject[] {
  if (probe && probe.length !== objects.length) {
    throw new KubegraftError("unstable-chart", "which objects the package has depends on a generated value", {
      hint: "Set that value, or select the object by something else in your patch or app.",
    });
  }
  reportHooks(objects, notify);
  const settled = new Map<string, RenderedObject>();
  for (const entry of findGenerated(objects.map(withPlainAnnotations), probe?.map(withPlainAnnotations) ?? [])) {
    const { object } = entry;
    if (whyLeftOut(object)) continue;
    const twin = settled.get(identityOf(object))?.object;
    if (twin) assertSame(twin, object, originsOf);
    if (twin === undefined || rank(object) < rank(twin)) settled.set(identityOf(object), entry);
  }
  return [...settled.values()];
}

/** Of a hook and its ordinary twin, the one that syncs first serves both. */
function rank(object: KubeObject): number {
  return ["pre", undefined, "post"].indexOf(hookPhase(object));
}

function assertSame(a: KubeObject, b: KubeObject, originsOf: Draft["originsOf"]): void {
  const [difference] = differences(withoutHookAnnotations(a), withoutHookAnnotations(b));
  if (difference === undefined) return;
  const origins = [...new Set(originsOf?.(a))];
  const where = origins.length > 0 ? `, in ${abbreviate(origins)}` : "";
  throw new KubegraftError(
    "duplicate-object",
    `${describeObject(a)} is defined twice, differently (at ${difference.path.join(".") || "its top"})${where}`,
    {
      hint: "Remove one of them with a patch or a `prepare` step.",
    },
  );
}
