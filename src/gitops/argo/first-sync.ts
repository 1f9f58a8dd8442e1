// Under Argo CD, the record of a package's first sync is the `kustomize` field of its Application. The root writes that
// field when it creates the Application, and never again. The patches in the field select the Jobs that are due.

import { annotationOf, type Fields, type KubeObject } from "../../objects/object.ts";
import { INHERITED, REVISION, RUNS_AT, runsAt } from "../job-runs.ts";
import { ARGO_HOOK } from "../marks.ts";
import { jsonPatch, pointerTo, targetOf } from "../patches.ts";

export const FIRST_SYNC_FIELD = "/spec/source/kustomize";

const jobsWith = (annotationSelector: string): Fields => ({ kind: "Job", annotationSelector });
const HOOK = pointerTo("/metadata/annotations", ARGO_HOOK);
const SKIP = [{ op: "add", path: HOOK, value: "Skip" }];
/** Removes the skip. It adds the annotation first, because `remove` fails on a Job that lacks it. */
const APPLY = [...SKIP, { op: "remove", path: HOOK }];
const NOTHING_TO_DO = [{ op: "add", path: "/spec/completions", value: 0 }];

/** Returns the overlay's patches, which skip every install hook. A hook that is added later therefore never runs. */
export function defaultPatches(jobs: readonly KubeObject[]): Fields[] {
  return jobs.some((job) => runsAt(job) === "install") ? [jsonPatch(jobsWith(`${RUNS_AT}=install`), SKIP)] : [];
}

/** Returns the record's patches, which run today's install hooks and skip the upgrade hooks of today's revision. */
export function firstSyncPatches(jobs: readonly KubeObject[], takeOver: boolean): Fields[] {
  const inherited = jobs.some((job) => annotationOf(job, INHERITED)) ? [jsonPatch(jobsWith(INHERITED), APPLY)] : [];
  // On a take-over an install hook is created with nothing to do, which shows every later owner that it has run.
  const atInstall = takeOver ? [...APPLY, ...NOTHING_TO_DO] : APPLY;
  const installs = jobs
    .filter((job) => runsAt(job) === "install")
    .map((job) => jsonPatch({ ...targetOf(job), ...jobsWith(`${RUNS_AT}=install`) }, atInstall));
  const revision = jobs.map((job) => annotationOf(job, REVISION)).find(Boolean);
  const skips = takeOver || jobs.some((job) => runsAt(job) === "upgrade");
  const notDue = `${REVISION}=${revision}${takeOver ? "" : `,${RUNS_AT}=upgrade`}`;
  return [...inherited, ...installs, ...(revision && skips ? [jsonPatch(jobsWith(notDue), SKIP)] : [])];
}

/** Removes the record from an Application. Without a record, the package counts as installed already. */
export function withoutFirstSync(application: KubeObject): KubeObject {
  const spec = application.spec as Fields;
  return { ...application, spec: { ...spec, source: { ...(spec.source as Fields), kustomize: undefined } } };
}
