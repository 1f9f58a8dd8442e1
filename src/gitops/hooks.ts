// Reads the hook annotations of Helm and Argo CD.

import type { Notify } from "../base/notice.ts";
import { abbreviate } from "../base/text.ts";
import { annotationOf, describeObject, type KubeObject, withAnnotations } from "../objects/object.ts";
import { isJob, isWorkload } from "../objects/pods.ts";
import { ARGO_HOOK, ARGO_WAVE } from "./marks.ts";

const HOOK = "helm.sh/hook";
const HOOK_WEIGHT = "helm.sh/hook-weight";
const DELETE_POLICY = "helm.sh/hook-delete-policy";

export const HOOK_PHASES = ["pre", "post"] as const;
export type HookPhase = (typeof HOOK_PHASES)[number];
const OCCASIONS = ["install", "upgrade"] as const;
export type Occasion = (typeof OCCASIONS)[number];

/** Removes the hook annotations, which would make Argo CD delete and recreate the object at every sync. */
export function withoutHookAnnotations(object: KubeObject): KubeObject {
  const keys = [HOOK, HOOK_WEIGHT, DELETE_POLICY, `${HOOK}-output-log-policy`, ARGO_HOOK, `${ARGO_HOOK}-delete-policy`];
  return withAnnotations(object, Object.fromEntries(keys.map((key) => [key, undefined])));
}

/** The Helm events that match each Argo CD hook. A `Sync` hook counts as an ordinary object. */
const ARGO_EVENTS = new Map([
  ["presync", ["pre-install", "pre-upgrade"]],
  ["sync", []],
  ["postsync", ["post-install", "post-upgrade"]],
]);

function listed(object: KubeObject, key: string): string[] {
  return (
    annotationOf(object, key)
      ?.toLowerCase()
      .match(/[^,\s]+/g) ?? []
  );
}

function eventsOf(object: KubeObject): string[] {
  const helm = listed(object, HOOK);
  return helm.length > 0 ? helm : listed(object, ARGO_HOOK).flatMap((event) => ARGO_EVENTS.get(event) ?? event);
}

/** Returns the occasions on which the hook runs in any of `phases`. An ordinary object has none. */
export function occasionsOf(object: KubeObject, phases: readonly HookPhase[] = HOOK_PHASES): Occasion[] {
  const events = eventsOf(object);
  return OCCASIONS.filter((occasion) => phases.some((phase) => events.includes(`${phase}-${occasion}`)));
}

export function isOnlyFor(occasion: Occasion, object: KubeObject): boolean {
  return occasionsOf(object).join() === occasion;
}

/** Whether the hook has a phase in which it runs at upgrades only. */
export function awaitsUpgrade(object: KubeObject): boolean {
  return HOOK_PHASES.some((phase) => occasionsOf(object, [phase]).join() === "upgrade");
}

/** Returns a copy of the hook that has only the events that `keep` accepts. */
export function withEvents(hook: KubeObject, keep: (event: string) => boolean): KubeObject {
  return withAnnotations(hook, { [HOOK]: eventsOf(hook).filter(keep).join() });
}

/** Returns the phase of an install or upgrade hook. A hook for both phases counts as `pre`, as it is needed first. */
export function hookPhase(object: KubeObject): HookPhase | undefined {
  return HOOK_PHASES.find((phase) => occasionsOf(object, [phase]).length > 0);
}

export function hookWeight(object: KubeObject): number {
  return Number.parseInt(annotationOf(object, HOOK_WEIGHT) ?? annotationOf(object, ARGO_WAVE) ?? "", 10) || 0;
}

/** Whether the hook waits for healthy workloads, as Argo CD's `PostSync` does. Helm's hooks only need them to exist. */
export function expectsHealth(hook: KubeObject): boolean {
  return listed(hook, ARGO_HOOK).includes("postsync");
}

/** Whether the object is a hook workload that Helm deletes once the hooks of its phase have succeeded. */
function isTemporary(object: KubeObject): boolean {
  const isHookWorkload = hookPhase(object) !== undefined && isWorkload(object) && !isJob(object);
  return isHookWorkload && listed(object, DELETE_POLICY).includes("hook-succeeded");
}

/**
 * Returns the reason to leave an object out of the render, if there is one.
 * - kustomize would silently drop local configuration.
 * - A temporary workload has no effect under Helm either, unless a Job among `all` runs while it exists.
 * - Flux would run any other hook, such as an uninstall Job, at the install.
 */
export function whyLeftOut(object: KubeObject, all: readonly KubeObject[]): string | undefined {
  const local = annotationOf(object, "config.kubernetes.io/local-config");
  if (local !== undefined && local !== "false") return "local configuration";
  const phase = hookPhase(object);
  if (isTemporary(object) && !all.some((other) => isJob(other) && hookPhase(other) === phase)) return "temporary hook";
  const events = eventsOf(object);
  return events.length === 0 || events.includes("crd-install") || phase ? undefined : `${events.join(",")} hook`;
}

/** Reports each hook that will not run as it would under Helm. */
export function reportHooks(objects: readonly KubeObject[], notify: Notify): void {
  const reasons = objects.map((object) => whyLeftOut(object, objects));
  for (const reason of new Set(reasons.flatMap((each) => each ?? []))) {
    const names = objects.filter((_, index) => reasons[index] === reason).map(describeObject);
    notify({ level: "notice", message: `left out (${reason}): ${abbreviate(names, 6)}` });
  }
  for (const object of objects.filter((each, index) => isTemporary(each) && reasons[index] === undefined)) {
    const message = `${describeObject(object)} keeps running after the hook Jobs beside it, where Helm would delete it`;
    notify({ level: "notice", message });
  }
}
