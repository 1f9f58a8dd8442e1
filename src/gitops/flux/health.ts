// Decides when Flux counts a unit as ready, which lets the units that depend on it start.

import { builtinScope } from "../../objects/builtin.ts";
import { type Fields, groupKindOf, type KubeObject } from "../../objects/object.ts";
import { isJob, isWorkload } from "../../objects/pods.ts";
import type { HealthRule } from "../../project/config/sync.ts";
import { isHookJob } from "../job-runs.ts";
import { waveOf } from "../marks.ts";
import { idleClaims } from "../needs.ts";
import { objectsOf, type PlannedPackage } from "../plan.ts";
import { parseStatusTest, pathsTo } from "../status-test.ts";
import { phaseOf, type Unit } from "../units.ts";

/** By Flux's defaults, one dead node would keep these kinds unready, and hold up the commit that repairs the node. */
const DESPITE_A_DEAD_NODE = [
  { apiVersion: "apps/v1", kind: "DaemonSet", current: "status.desiredNumberScheduled <= 1 || status.numberReady > 0" },
  {
    apiVersion: "apps/v1",
    kind: "StatefulSet",
    current:
      "spec.replicas == 0 || has(status.readyReplicas) && (spec.updateStrategy.type == 'OnDelete' || " +
      "has(spec.updateStrategy.rollingUpdate) && spec.updateStrategy.rollingUpdate.partition > 0 || " +
      "status.currentRevision == status.updateRevision)",
  },
];
const ANY_CLAIM = { apiVersion: "v1", kind: "PersistentVolumeClaim", current: "true" };

export function healthFields(unit: Unit, planned: PlannedPackage): Fields {
  const checked = checkedBy(unit, planned);
  const objects = checked ?? unit.objects;
  const rules = [
    ...DESPITE_A_DEAD_NODE,
    ...(idleClaims(objects).length > 0 ? [ANY_CLAIM] : []),
    ...(planned.release.sync.health ?? []).map(expressionsOf),
  ];
  const byKind = new Map(rules.map((rule) => [groupKindOf(rule), rule]));
  const used = [...byKind.values()].filter((rule) => objects.some((each) => groupKindOf(each) === groupKindOf(rule)));
  return {
    wait: checked === undefined,
    healthChecks: checked?.length
      ? checked.map(({ apiVersion, kind, metadata: { name, namespace } }) => ({ apiVersion, kind, name, namespace }))
      : undefined,
    healthCheckExprs: used.length > 0 ? used : undefined,
  };
}

/** Returns the objects that the unit's health checks name, or `undefined` if it waits for all of its own objects. */
function checkedBy(unit: Unit, { release, units }: PlannedPackage): KubeObject[] | undefined {
  // Flux does not wait for an existing Job that it left unchanged, unless a health check names the Job.
  const hooks = unit.objects.filter(isHookJob);
  if (unit.part === "crds") return undefined;
  if (release.sync.wait === false) return hooks;

  const post = units.filter(({ part }) => phaseOf(part) === "post");
  const startsAtOnce = objectsOf(post).some((object) => isJob(object) && waveOf(object) === 0);
  const unawaited = startsAtOnce ? units.filter(({ part }) => part === "main" || part === "resources") : [];
  if (unawaited.includes(unit)) return hooks;
  // The last unit also checks the objects of the units that did not wait.
  const others = unit === units.at(-1) ? objectsOf(unawaited) : [];
  return hooks.length + others.length > 0 ? [...unit.objects, ...others].filter(hasHealth) : undefined;
}

function hasHealth(object: KubeObject): boolean {
  return isWorkload(object) || builtinScope(groupKindOf(object)) === undefined;
}

function expressionsOf({ apiVersion, kind, ready, failed }: HealthRule): typeof ANY_CLAIM & Fields {
  return { apiVersion, kind, current: expressionOf(ready), failed: failed && expressionOf(failed) };
}

function expressionOf(text: string): string {
  const test = parseStatusTest(text);
  if ("condition" in test)
    return `has(status.conditions) && status.conditions.exists(c, c.type == '${test.condition}' && c.status == 'True')`;
  const present = pathsTo(test.path).map((path) => `has(${path.join(".")})`);
  return [...present.slice(1), `string(${test.path.join(".")}) == '${test.value}'`].join(" && ");
}
