// Argo CD's record of a package's first sync is the `kustomize` field of its Application, which the root writes when it
// creates the Application and never again. Its patches choose the Jobs that are due.

import { annotationOf, type Fields, type KubeObject } from "../../objects/object.ts";
import { INHERITED, REVISION, RUNS_AT, runsAt } from "../job-runs.ts";
import { ARGO_HOOK } from "../marks.ts";
import { jsonPatch, pointerTo, targetOf } from "../patches.ts";

export const FIRST_SYNC_FIELD = "/spec/source/kustomize";

const jobsWith = (annotationSelector: string): Fields => ({ kind: "Job", annotationSelector });
const HOOK = pointerTo("/metadata/annotations", ARGO_HOOK);
const SKIP = [{ op: "add", path: HOOK, value: "Skip" }];
/** Removing alone would fail on a Job that has no such annotation. */
const APPLY = [...SKIP, { op: "remove", path: HOOK }];
const NOTHING_TO_DO = [{ op: "add", path: "/spec/completions", value: 0 }];

/** An install hook that came after the first sync never runs. */
export function defaultPatches(jobs: readonly KubeObject[]): Fields[] {
  return jobs.some((job) => runsAt(job) === "install") ? [jsonPatch(jobsWith(`${RUNS_AT}=install`), SKIP)] : [];
}

export function firstSyncPatches(jobs: readonly KubeObject[], takeOver: boolean): Fields[] {
  const inherited = jobs.some((job) => annotationOf(job, INHERITED)) ? [jsonPatch(jobsWith(INHERITED), APPLY)] : [];
  // After a take-over, a Job with nothing to do tells every later owner that the install is over.
  const atInstall = takeOver ? [...APPLY, ...NOTHING_TO_DO] : APPLY;
  const installs = jobs
    .filter((job) => runsAt(job) === "install")
    .map((job) => jsonPatch({ ...targetOf(job), ...jobsWith(`${RUNS_AT}=install`) }, atInstall));
  const revision = jobs.map((job) => annotationOf(job, REVISION)).find(Boolean);
  const skips = takeOver || jobs.some((job) => runsAt(job) === "upgrade");
  const notDue = `${REVISION}=${revision}${takeOver ? "" : `,${RUNS_AT}=upgrade`}`;
  return [...inherited, ...installs, ...(revision && skips ? [jsonPatch(jobsWith(notDue), SKIP)] : [])];
}

/** With no record, the first sync is taken to be over. */
export function withoutFirstSync(application: KubeObject): KubeObject {
  const spec = application.spec as Fields;
  return { ...application, spec: { ...spec, source: { ...(spec.source as Fields), kustomize: undefined } } };
}
