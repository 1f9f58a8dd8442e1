// Argo CD's record of a package's first sync is the `kustomize` field of its Application, which the root writes when it
// creates the Application and never again. Its patches choose the Jobs that are due.

import { annotationOf, type Fields, type KubeObject } from "../../objects/object.ts";
import { writeYaml } from "../../objects/write-yaml.ts";
import { INHERITED, REVISION, RUNS_AT, runsAt } from "../job-runs.ts";
import { ARGO_HOOK } from "../marks.ts";
import { targetOf } from "../plan.ts";

export const FIRST_SYNC_FIELD = "/spec/source/kustomize";

/** A strategic merge. kustomize wants a kind and a name in it, and goes by the target. */
export function patchOf(target: Fields, annotations: Fields, rest: Fields = {}): Fields {
  return { target, patch: writeYaml({ kind: "Any", metadata: { name: "any", annotations }, ...rest }) };
}

const jobsWith = (annotationSelector: string): Fields => ({ kind: "Job", annotationSelector });
const SKIP = { [ARGO_HOOK]: "Skip" };
const APPLY = { [ARGO_HOOK]: null };

/** An install hook that came after the first sync never runs. */
export function defaultPatches(jobs: readonly KubeObject[]): Fields[] {
  return jobs.some((job) => runsAt(job) === "install") ? [patchOf(jobsWith(`${RUNS_AT}=install`), SKIP)] : [];
}

export function firstSyncPatches(jobs: readonly KubeObject[], takeOver: boolean): Fields[] {
  const inherited = jobs.some((job) => annotationOf(job, INHERITED)) ? [patchOf(jobsWith(INHERITED), APPLY)] : [];
  // After a take-over, a Job with nothing to do tells every later owner that the install is over.
  const installs = jobs
    .filter((job) => runsAt(job) === "install")
    .map((job) =>
      patchOf(
        { ...targetOf(job), ...jobsWith(`${RUNS_AT}=install`) },
        APPLY,
        takeOver ? { spec: { completions: 0 } } : {},
      ),
    );
  const revision = jobs.map((job) => annotationOf(job, REVISION)).find(Boolean);
  const skips = takeOver || jobs.some((job) => runsAt(job) === "upgrade");
  const notDue = `${REVISION}=${revision}${takeOver ? "" : `,${RUNS_AT}=upgrade`}`;
  return [...inherited, ...installs, ...(revision && skips ? [patchOf(jobsWith(notDue), SKIP)] : [])];
}
