// Decides when a Job runs. An engine runs a Job by creating it, and recreates it when its pod template changes.
//
// Git cannot tell an install from an upgrade, because one commit can upgrade one cluster and install on a rebuilt one.
// So each engine keeps a record of the package's first sync (`first-sync.ts` in `flux/` and `argo/`), and compares the
// annotations below with that record.

import { annotationOf, type Fields, isFields, type KubeObject, withAnnotations } from "../objects/object.ts";
import { isJob } from "../objects/pods.ts";
import { writeYaml } from "../objects/write-yaml.ts";
import { isOnlyFor, occasionsOf } from "./hooks.ts";
import { ARGO_HOOK, hasSyncOption } from "./marks.ts";

export const RUNS_AT = "kubegraft.dev/runs-at";
/** The annotation that replaces Helm's revision: a digest of the package's files and its chart's version. */
export const REVISION = "kubegraft.dev/revision";
/** Marks a Job that an earlier version of kubegraft rendered. The new format alone must not make it run again. */
export const INHERITED = "kubegraft.dev/inherited";

/** The values of `RUNS_AT`. `once` marks an install hook that the user retries. Only hook Jobs have the annotation. */
export type RunsAt = "install" | "upgrade" | "always" | "once";

export function runsAt(job: KubeObject): RunsAt | undefined {
  const marked = annotationOf(job, RUNS_AT) as RunsAt | undefined;
  if (marked !== undefined || occasionsOf(job).length === 0) return marked;
  return (["install", "upgrade"] as const).find((occasion) => isOnlyFor(occasion, job)) ?? "always";
}

export function isHookJob(object: KubeObject): boolean {
  return isJob(object) && runsAt(object) !== undefined;
}

/** Whether the object is a Job that is never changed or recreated once it exists. */
export function runsOnce(object: KubeObject): boolean {
  return isJob(object) && (runsAt(object) === "install" || runsAt(object) === "once");
}

/** Makes an upgrade hook run again whenever the package changes. `previous` is the Job in the previous render. */
export function withRevision(job: KubeObject, revision: string, previous: KubeObject | undefined): KubeObject {
  const repeats = isHookJob(job) && !runsOnce(job);
  const marked = repeats ? withAnnotations(job, { [REVISION]: revision }) : job;
  const isSameRun =
    previous !== undefined &&
    writeYaml(previous.spec ?? null) === writeYaml(job.spec ?? null) &&
    (!repeats || (annotationOf(previous, REVISION) ?? revision) === revision);
  // Argo CD obeys the `Replace` option on the live Job and would run it again, so Argo CD must skip that Job.
  if (isSameRun && (hasSyncOption(previous, "Replace=true") || annotationOf(previous, INHERITED)))
    return withAnnotations(marked, { [INHERITED]: "true", [ARGO_HOOK]: "Skip" });
  return repeats ? withField(marked, ["spec", "template", "metadata", "annotations", REVISION], revision) : marked;
}

function withField<T extends Fields>(fields: T, [key = "", ...rest]: readonly string[], value: string): T {
  const inner = fields[key];
  return { ...fields, [key]: rest.length === 0 ? value : withField(isFields(inner) ? inner : {}, rest, value) };
}
