// When a Job runs. An engine runs a Job by creating it, and creates it again when its pod template changes.
//
// Git cannot tell an install from an upgrade: the same commit upgrades one cluster and installs on a rebuilt one. So each
// engine keeps a record of the package's first sync, which later commits do not change, and these marks refer to it.

import { annotationOf, type Fields, isFields, type KubeObject, withAnnotations } from "../objects/object.ts";
import { isJob } from "../objects/pods.ts";
import { writeYaml } from "../objects/write-yaml.ts";
import { isOnlyFor, occasionsOf } from "./hooks.ts";
import { ARGO_HOOK, hasSyncOption } from "./marks.ts";

export const RUNS_AT = "kubegraft.dev/runs-at";
/** A digest of the package's files and its chart's version, which stands for Helm's revision. */
export const REVISION = "kubegraft.dev/revision";
/** Marks a Job that stands as an earlier kubegraft rendered it, and must not run again for that reason alone. */
export const INHERITED = "kubegraft.dev/inherited";

/** `once` is an install hook that the user retries. A Job that is no hook has no such mark. */
export type RunsAt = "install" | "upgrade" | "always" | "once";

export function runsAt(job: KubeObject): RunsAt | undefined {
  const marked = annotationOf(job, RUNS_AT) as RunsAt | undefined;
  if (marked !== undefined || occasionsOf(job).length === 0) return marked;
  return (["install", "upgrade"] as const).find((occasion) => isOnlyFor(occasion, job)) ?? "always";
}

export function isHookJob(object: KubeObject): boolean {
  return isJob(object) && runsAt(object) !== undefined;
}

/** Such a Job is never changed once it exists. */
export function runsOnce(object: KubeObject): boolean {
  return isJob(object) && (runsAt(object) === "install" || runsAt(object) === "once");
}

export function runsAtUpgrades(object: KubeObject): boolean {
  return isHookJob(object) && !runsOnce(object);
}

/** Makes an upgrade hook run again whenever the package changes. `previous` is the same Job as last rendered. */
export function withRevision(job: KubeObject, revision: string, previous: KubeObject | undefined): KubeObject {
  const repeats = runsAtUpgrades(job);
  const marked = repeats ? withAnnotations(job, { [REVISION]: revision }) : job;
  const isSameRun =
    previous !== undefined &&
    writeYaml(previous.spec ?? null) === writeYaml(job.spec ?? null) &&
    (!repeats || (annotationOf(previous, REVISION) ?? revision) === revision);
  // Argo CD obeys the `Replace` that stands on the live Job, so it must not apply that Job at all.
  if (isSameRun && (hasSyncOption(previous, "Replace=true") || annotationOf(previous, INHERITED)))
    return withAnnotations(marked, { [INHERITED]: "true", [ARGO_HOOK]: "Skip" });
  return repeats ? withField(marked, ["spec", "template", "metadata", "annotations", REVISION], revision) : marked;
}

function withField<T extends Fields>(fields: T, [key = "", ...rest]: readonly string[], value: string): T {
  const inner = fields[key];
  return { ...fields, [key]: rest.length === 0 ? value : withField(isFields(inner) ? inner : {}, rest, value) };
}
