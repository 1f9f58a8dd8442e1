import { annotationOf, describeObject, type KubeObject, withAnnotations } from "../objects/object.ts";
import { podSpecOf } from "../objects/pods.ts";
import type { Notify } from "../project/notice.ts";
import { abbreviate } from "../project/text.ts";

const HOOK = "helm.sh/hook";
const HOOK_WEIGHT = "helm.sh/hook-weight";
const ARGO_HOOK = "argocd.argoproj.io/hook";

/** Argo CD reads these, and would delete and recreate the object at every sync. */
export function withoutHookAnnotations(object: KubeObject): KubeObject {
  const keys = [
    HOOK,
    HOOK_WEIGHT,
    `${HOOK}-delete-policy`,
    `${HOOK}-output-log-policy`,
    ARGO_HOOK,
    `${ARGO_HOOK}-delete-policy`,
  ];
  return withAnnotations(object, Object.fromEntries(keys.map((key) => [key, undefined])));
}

/** Helm's names for Argo CD's hooks. Its `Sync` is an ordinary object. */
const ARGO_EVENTS = new Map([
  ["presync", ["pre-install", "pre-upgrade"]],
  ["sync", []],
  ["postsync", ["post-install", "post-upgrade"]],
]);

function eventsOf(object: KubeObject): string[] {
  const listed = (key: string): string[] =>
    annotationOf(object, key)
      ?.toLowerCase()
      .match(/[^,\s]+/g) ?? [];
  return listed(HOOK).length > 0 ? listed(HOOK) : listed(ARGO_HOOK).flatMap((event) => ARGO_EVENTS.get(event) ?? event);
}

/** When an install or upgrade hook runs. One that runs at both ends must be there from the first. */
export function hookPhase(object: KubeObject): "pre" | "post" | undefined {
  const events = eventsOf(object);
  return (["pre", "post"] as const).find(
    (phase) => events.includes(`${phase}-install`) || events.includes(`${phase}-upgrade`),
  );
}

export function hookWeight(object: KubeObject): number {
  return (
    Number.parseInt(
      annotationOf(object, HOOK_WEIGHT) ?? annotationOf(object, "argocd.argoproj.io/sync-wave") ?? "",
      10,
    ) || 0
  );
}

/** Flux would run an uninstall Job at install, and kustomize drops local configuration without a word. */
export function whyLeftOut(object: KubeObject): string | undefined {
  const local = annotationOf(object, "config.kubernetes.io/local-config");
  if (local !== undefined && local !== "false") return "local configuration";
  const events = eventsOf(object);
  return events.length === 0 || events.includes("crd-install") || hookPhase(object)
    ? undefined
    : `${events.join(",")} hook`;
}

/** Tells of each hook that will not run as it would under Helm. */
export function reportHooks(objects: readonly KubeObject[], notify: Notify): void {
  for (const object of objects.filter((each) => hookPhase(each) === "pre" && podSpecOf(each))) {
    if (eventsOf(object).includes("pre-install")) continue;
    const message = `the upgrade hook ${describeObject(object)} also runs before the first install, which waits for it; drop it until the package is installed if it needs the workloads`;
    notify({ level: "warning", message });
  }
  for (const reason of new Set(objects.flatMap((object) => whyLeftOut(object) ?? []))) {
    const names = objects.filter((object) => whyLeftOut(object) === reason).map(describeObject);
    notify({ level: "notice", message: `left out (${reason}): ${abbreviate(names, 6)}` });
  }
}
