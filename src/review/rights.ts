// Expands RBAC rules into single rights, so that two ways of writing the same rights compare equal.

import { groupOf, type KubeObject, listAt, type Value } from "../objects/object.ts";
import { groupsOf, sortedSet } from "./collections.ts";

export interface Right {
  readonly verb: string;
  /** The API group. It is absent if `resource` is a URL. */
  readonly group?: string;
  readonly resource: string;
  /** The name of one object. It is absent if the right holds for every name. */
  readonly name?: string | undefined;
}

export const RBAC = "rbac.authorization.k8s.io";
const VERB_ORDER = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];
/** Matches the usual ways to turn one right into many, the most dangerous first. */
const SENSITIVE = [
  /\*|escalate|bind|impersonate/,
  /secrets|\/(exec|attach|token|proxy)/,
  /rbac\.|webhookconfigurations/,
];

export function isRbac({ apiVersion }: KubeObject): boolean {
  return groupOf(apiVersion) === RBAC;
}

export function isRole(object: KubeObject): boolean {
  return isRbac(object) && object.kind.endsWith("Role");
}

export function isBinding(object: KubeObject): boolean {
  return isRbac(object) && object.kind.endsWith("Binding");
}

/** Lists the rights of a role, or the requests that a webhook receives. A webhook's operations count as verbs. */
export function rightsOf(owner: Value | undefined): Right[] {
  return listAt(owner, "rules").flatMap((rule) => {
    const texts = (key: string): string[] => listAt(rule, key).map((each) => String(each ?? ""));
    const names = texts("resourceNames").length > 0 ? texts("resourceNames") : [undefined];
    const targets = [
      ...texts("nonResourceURLs").map((resource) => ({ resource })),
      ...texts("apiGroups").flatMap((group) =>
        texts("resources").flatMap((resource) => names.map((name) => ({ group, resource, name }))),
      ),
    ];
    return targets.flatMap((target) =>
      [...texts("verbs"), ...texts("operations")].map((verb) => ({ ...target, verb })),
    );
  });
}

/** Returns the rights that `held` does not cover. */
export function beyond(rights: readonly Right[], held: readonly Right[]): Right[] {
  const keyOf = ({ verb, group, resource, name }: Right): string => JSON.stringify([verb, group, resource, name]);
  const exact = new Set(held.map(keyOf));
  const wide = held.filter(({ verb, group, resource }) => verb === "*" || group === "*" || resource.includes("*"));
  return rights.filter(
    (right) =>
      !exact.has(keyOf(right)) &&
      !exact.has(keyOf({ ...right, name: undefined })) &&
      !wide.some((each) => covers(each, right)),
  );
}

function covers(held: Right, right: Right): boolean {
  if (held.verb !== "*" && held.verb !== right.verb) return false;
  if (held.group === undefined || right.group === undefined) {
    const prefix = held.resource.endsWith("*") && right.resource.startsWith(held.resource.slice(0, -1));
    return held.group === right.group && (prefix || held.resource === right.resource);
  }
  return (
    ["*", right.group].includes(held.group) &&
    ["*", "*/*", right.resource, right.resource.replace(/^[^/]*\//, "*/")].includes(held.resource) &&
    [undefined, right.name].includes(held.name)
  );
}

/** Writes one line for each set of verbs in each group, such as `get, list on pods, secrets`. Sensitive lines lead. */
export function describeRights(rights: readonly Right[]): string[] {
  const rank = (verb: string): number => VERB_ORDER.indexOf(verb) + 1 || VERB_ORDER.length + 1;
  const targets = groupsOf(rights, ({ group, resource, name }) => JSON.stringify([group, resource, name])).map(
    (same) => ({
      ...same[0],
      verbs: sortedSet(same.map(({ verb }) => verb))
        .sort((a, b) => rank(a) - rank(b))
        .join(", "),
    }),
  );
  const lines = groupsOf(targets, ({ verbs, group }) => JSON.stringify([verbs, group])).map((same) => {
    const resources = sortedSet(
      same.map(({ resource, name }) => (name === undefined ? resource : `${resource} named ${name}`)),
    );
    return `${same[0].verbs} on ${resources.join(", ")}${same[0].group ? ` (${same[0].group})` : ""}`;
  });
  const danger = (line: string): number => SENSITIVE.findIndex((form) => form.test(line)) + 1 || SENSITIVE.length + 1;
  return lines.sort((a, b) => danger(a) - danger(b));
}
