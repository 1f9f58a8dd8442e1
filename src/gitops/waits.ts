import { remember } from "../base/parallel.ts";
import { customKinds } from "../objects/crds.ts";
import { groupKindOf, type KubeObject } from "../objects/object.ts";
import { neededBy, providedBy, secretMadeFrom } from "./needs.ts";
import type { Unit } from "./units.ts";
import { blockingRules, mustBeAdmitted } from "./webhooks.ts";

/** A reason for one unit to sync after another. */
export interface Wait {
  readonly unit: Unit;
  readonly on: Unit;
  readonly object: KubeObject;
  /** What the object waits for, such as "Secret shop/tls". */
  readonly what: string;
  /** Whether the unit can never become ready without this wait. Any other wait only saves retries. */
  readonly hard: boolean;
}

/** Lists everything that the objects of a cluster need from units other than their own. */
export function findWaits(units: readonly Unit[]): Wait[] {
  const providers = new Map(
    units.flatMap((unit) => unit.objects.flatMap(providedBy).map((name) => [name, unit] as const)),
  );
  const definers = new Map(
    units.flatMap((unit) => customKinds(unit.objects).map(({ groupKind }) => [groupKind, unit] as const)),
  );
  const workloads = new Map(units.filter(({ part }) => part === "main").map((unit) => [unit.package, unit]));
  const guards = units
    .map((unit) => ({ unit, rules: blockingRules(unit.objects) }))
    .filter(({ rules }) => rules.length > 0);

  const guardsByKind = new Map<string, Unit[]>();
  const guardsOf = (object: KubeObject): Unit[] =>
    remember(guardsByKind, groupKindOf(object), () =>
      guards.filter(({ rules }) => mustBeAdmitted(object, rules)).map(({ unit }) => unit),
    );

  const waits: Wait[] = [];
  for (const unit of units) {
    for (const object of unit.objects) {
      const wait = (on: Unit | undefined, what: string, hard: boolean): void => {
        if (on !== undefined && on !== unit) waits.push({ unit, on, object, what, hard });
      };
      const { namespace } = object.metadata;
      const definer = definers.get(groupKindOf(object));
      // The Secret that is made from this object appears only once its controller runs.
      const needsController = secretMadeFrom(object) !== undefined;

      wait(definer, `the CRD of ${groupKindOf(object)}`, true);
      if (namespace) wait(providers.get(`Namespace//${namespace}`), `Namespace ${namespace}`, true);
      for (const name of neededBy(object)) wait(providers.get(name), name.replace(/(\.[^/]*)?\/+/, " "), true);
      if (definer && needsController) wait(workloads.get(definer.package), `the controller of ${object.kind}`, true);
      for (const guard of guardsOf(object)) wait(guard, `the webhook that admits ${object.kind}`, false);
    }
  }
  return waits;
}
