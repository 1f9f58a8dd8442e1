// An operator must outlive the resources of its kinds, as only it can clear their finalizers.

import { KubegraftError } from "../base/errors.ts";
import type { CustomKind } from "../objects/crds.ts";
import { describeObject, groupKindOf, identityOf, type KubeObject } from "../objects/object.ts";
import { isWorkload } from "../objects/pods.ts";
import { isSpared } from "./marks.ts";
import type { Unit } from "./units.ts";

/**
 * Returns the packages that are being removed together with resources of their own kinds, and fails if the engines
 * cannot order that removal. `before` holds the previous units that prune, `removed` holds the kinds of each removed
 * package, and `wanted` holds the identities of all objects that stay.
 */
export function leavingOperators(
  before: readonly Unit[],
  removed: ReadonlyMap<string, readonly CustomKind[]>,
  wanted: ReadonlySet<string>,
): Set<string> {
  const isPrunable = (object: KubeObject): boolean => !isSpared(object);
  const isDeleted = (object: KubeObject): boolean => isPrunable(object) && !wanted.has(identityOf(object));
  const operators = new Set<string>();
  for (const [name, kinds] of removed) {
    const own = before.filter((unit) => unit.package === name);
    if (!own.some(({ objects }) => objects.filter(isWorkload).some(isDeleted))) continue;
    const needsOperator = (object: KubeObject): boolean =>
      isDeleted(object) && kinds.some(({ groupKind }) => groupKind === groupKindOf(object));

    for (const unit of before) {
      const resource = unit.objects.find(needsOperator);
      if (resource === undefined || (unit.package === name && unit.part !== "resources")) continue;
      // The engines can order deletions only within one package, and Flux only if the whole unit is deleted.
      if (unit.package === name && unit.objects.filter(isPrunable).every(isDeleted)) operators.add(name);
      else throw tooMuchAtOnce(name, unit, resource);
    }
  }
  return operators;
}

function tooMuchAtOnce(operator: string, unit: Unit, resource: KubeObject): KubegraftError {
  const message = `removing ${operator} now could leave ${describeObject(resource)} of ${unit.package} stuck on its finalizers`;
  return new KubegraftError("removal-order", message, {
    hint: `Put ${operator} back, run the command again, and let that commit sync. Then remove ${operator} in a commit of its own.`,
  });
}
