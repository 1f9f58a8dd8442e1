import { type FieldPath, type Fields, groupKindOf, isFields, type KubeObject, listAt, valueAt } from "./object.ts";

const IN_TEMPLATE = ["spec", "template", "spec"];

const POD_SPEC_PATHS = new Map<string, FieldPath>([
  ["Pod", ["spec"]],
  ["ReplicationController", IN_TEMPLATE],
  ["Deployment.apps", IN_TEMPLATE],
  ["StatefulSet.apps", IN_TEMPLATE],
  ["DaemonSet.apps", IN_TEMPLATE],
  ["ReplicaSet.apps", IN_TEMPLATE],
  ["Job.batch", IN_TEMPLATE],
  ["CronJob.batch", ["spec", "jobTemplate", ...IN_TEMPLATE]],
]);

export function isWorkload(object: KubeObject): boolean {
  return POD_SPEC_PATHS.has(groupKindOf(object));
}

/** The pod spec of a built-in workload. */
export function podSpecOf(object: KubeObject): Fields | undefined {
  const path = POD_SPEC_PATHS.get(groupKindOf(object));
  const spec = path && valueAt(object, ...path);
  return isFields(spec) ? spec : undefined;
}

/** Returns a workload's containers, with the init containers first. */
export function containersOf(object: KubeObject): Fields[] {
  const spec = podSpecOf(object);
  return [...listAt(spec, "initContainers"), ...listAt(spec, "containers")].filter(isFields);
}

export function isJob(object: KubeObject): boolean {
  return groupKindOf(object) === "Job.batch";
}
