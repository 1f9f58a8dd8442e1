import { builtinPlural } from "../objects/builtin.ts";
import { groupKindOf, groupOf, type KubeObject, listAt, textAt, type Value } from "../objects/object.ts";
import { isWorkload } from "../objects/pods.ts";

/** The kinds that a webhook's own server is built from, which therefore cannot wait for that webhook. */
const FOUNDATION =
  /^(Namespace|Service|ServiceAccount|ConfigMap|Secret|PersistentVolume(Claim)?|NetworkPolicy\.networking\.k8s\.io)$|\.(rbac\.authorization|admissionregistration|apiextensions|apiregistration|scheduling)\.k8s\.io$/;

/** Returns the rules of the webhooks among `objects` that refuse requests while their server is down. */
export function blockingRules(objects: readonly KubeObject[]): Value[] {
  return objects
    .filter((object) => groupKindOf(object).endsWith("WebhookConfiguration.admissionregistration.k8s.io"))
    .flatMap((configuration) => listAt(configuration, "webhooks"))
    .filter((webhook) => textAt(webhook, "failurePolicy") !== "Ignore")
    .flatMap((webhook) => listAt(webhook, "rules"));
}

/** Whether one of the rules covers the object's kind. Selectors are ignored, so an object may wait needlessly. */
export function mustBeAdmitted(object: KubeObject, rules: readonly Value[]): boolean {
  const groupKind = groupKindOf(object);
  if (rules.length === 0 || FOUNDATION.test(groupKind) || isWorkload(object)) return false;
  const plural = builtinPlural(groupKind) ?? usualPlural(object.kind);
  const covers = (rule: Value, key: string, ...wanted: string[]): boolean =>
    listAt(rule, key).some((entry) => ["*", ...wanted].includes(String(entry)));
  return rules.some(
    (rule) =>
      covers(rule, "apiGroups", groupOf(object.apiVersion)) &&
      covers(rule, "resources", plural, "*/*") &&
      covers(rule, "operations", "CREATE"),
  );
}

function usualPlural(kind: string): string {
  return `${kind
    .toLowerCase()
    .replace(/(?<=[^aeiou])y$/, "ie")
    .replace(/(s|x|ch|sh)$/, "$1e")}s`;
}
