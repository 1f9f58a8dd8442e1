import { annotationOf, describeObject, type KubeObject } from "../objects/object.ts";
import { podSpecOf } from "../objects/pods.ts";
import type { Notify } from "../project/notice.ts";
import { abbreviate } from "../project/text.ts";

export const HOOK = "helm.sh/hook";
export const HOOK_WEIGHT = "helm.sh/hook-weight";

function eventsOf(object: KubeObject): string[] {
  return (annotationOf(object, HOOK) ?? "")
    .toLowerCase()
    .split(",")
    .map((event) => event.trim())
    .filter(Boolean);
}

/** When an install or upgrade hook runs. One that runs at both ends must be there from the first. */
export function hookPhase(object: KubeObject): "pre" | "post" | undefined {
  const events = eventsOf(object);
  return (["pre", "post"] as const).find(
    (phase) => events.includes(`${phase}-install`) || events.includes(`${phase}-upgrade`),
  );
}

export function hookWeight(object: KubeObject): number {
  return Number.parseInt(annotationOf(object, HOOK_WEIGHT) ?? "", 10) || 0;
}

/** Flux would run an uninstall Job at install, and kustomize drops local configuration without a word. */
export function whyLeftOut(object: KubeObject): string | undefined {
  if (annotationOf(object, "config.kubernetes.io/local-config") === "true") return "local configuration";
  const events = eventsOf(object);
  return events.length === 0 || events.includes("crd-install") || hookPhase(object)
    ? undefined
    : `${events.join(",")} hook`;
}

/** Tells of each hook that will not run as it would under Helm. */
export function reportHooks(objects: readonly KubeObject[], notify: Notify): void {
  for (const object of objects.filter((each) => hookPhase(each) === "pre" && podSpecOf(each))) {
    if (eventsOf(object).includes("pre-install")) continue;
    const message = `the upgrade hook ${describeObject(object)} also runs before the first install, which waits for it`;
    notify({ level: "notice", message });
  }
  for (const reason of new Set(objects.flatMap((object) => whyLeftOut(object) ?? []))) {
    const names = objects.filter((object) => whyLeftOut(object) === reason).map(describeObject);
    notify({ level: "notice", message: `left out (${reason}): ${abbreviate(names, 6)}` });
  }
}
