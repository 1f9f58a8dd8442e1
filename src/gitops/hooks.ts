// What the hook annotations of Helm and Argo CD say about an object.

import type { Notify } from "../base/notice.ts";
import { abbreviate } from "../base/text.ts";
import { annotationOf, describeObject, type KubeObject, withAnnotations } from "../objects/object.ts";
import { isJob, isWorkload } from "../objects/pods.ts";
import { ARGO_HOOK, ARGO_WAVE } from "./marks.ts";

const HOOK = "helm.sh/hook";
const HOOK_WEIGHT = "helm.sh/hook-weight";
const DELETE_POLICY = "helm.sh/hook-delete-policy";

export const PHASES = ["pre", "post"] as const;
export type Phase = (typeof PHASES)[number];
const OCCASIONS = ["install", "upgrade"] as const;
export type Occasion = (typeof OCCASIONS)[number];

/** Argo CD reads these, and would delete and recreate the object at every sync. */
export function withoutHookAnnotations(object: KubeObject): KubeObject {
  const keys = [HOOK, HOOK_WEIGHT, DELETE_POLICY, `${HOOK}-output-log-policy`, ARGO_HOOK, `${ARGO_HOOK}-delete-policy`];
  return withAnnotations(object, Object.fromEntries(keys.map((key) => [key, undefined])));
}

/** Helm's names for Argo CD's hooks. Its `Sync` is an ordinary object. */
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

/** The occasions on which the hook runs in one of these phases. An ordinary object has none. */
export function occasionsOf(object: KubeObject, phases: readonly Phase[] = PHASES): Occasion[] {
  const events = eventsOf(object);
  return OCCASIONS.filter((occasion) => phases.some((phase) => events.includes(`${phase}-${occasion}`)));
}

export function isOnlyFor(occasion: Occasion, object: KubeObject): boolean {
  return occasionsOf(object).join() === occasion;
}

/** Whether the hook has a phase in which it runs at upgrades only. */
export function awaitsUpgrade(object: KubeObject): boolean {
  return PHASES.some((phase) => occasionsOf(object, [phase]).join() === "upgrade");
}

/** A copy of the hook without the events that `keep` refuses. */
export function withEvents(hook: KubeObject, keep: (event: string) => boolean): KubeObject {
  return withAnnotations(hook, { [HOOK]: eventsOf(hook).filter(keep).join() });
}

/** When an install or upgrade hook runs. An object that is wanted at both ends must be there from the first. */
export function hookPhase(object: KubeObject): Phase | undefined {
  return PHASES.find((phase) => occasionsOf(object, [phase]).length > 0);
}

export function hookWeight(object: KubeObject): number {
  return Number.parseInt(annotationOf(object, HOOK_WEIGHT) ?? annotationOf(object, ARGO_WAVE) ?? "", 10) || 0;
}

/** Argo CD starts a `PostSync` hook once the workloads are healthy. Helm starts its own as soon as they exist. */
export function expectsHealth(hook: KubeObject): boolean {
  return listed(hook, ARGO_HOOK).includes("postsync");
}

/** A workload that Helm deletes again once the hooks of its phase have succeeded. */
function isTemporary(object: KubeObject): boolean {
  const isHookWorkload = hookPhase(object) !== undefined && isWorkload(object) && !isJob(object);
  return isHookWorkload && listed(object, DELETE_POLICY).includes("hook-succeeded");
}

/**
 * Flux would run an uninstall Job at install, and kustomize drops local configuration without a word. A temporary
 * workload does nothing under Helm either, unless a Job among `all` runs while it exists.
 */
export function whyLeftOut(object: KubeObject, all: readonly KubeObject[]): string | undefined {
  const local = annotationOf(object, "config.kubernetes.io/local-config");
  if (local !== undefined && local !== "false") return "local configuration";
  const phase = hookPhase(object);
  if (isTemporary(object) && !all.some((other) => isJob(other) && hookPhase(other) === phase)) return "temporary hook";
  const events = eventsOf(object);
  return events.length === 0 || events.includes("crd-install") || phase ? undefined : `${events.join(",")} hook`;
}

/** Tells of each hook that will not run as it would under Helm. */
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
