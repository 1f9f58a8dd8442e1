// Helm can run one hook several times under one name. Git holds each object once, so each run becomes a Job.

import { isDeepStrictEqual } from "node:util";
import { KubegraftError } from "../base/errors.ts";
import { didYouMean } from "../base/text.ts";
import { groupKindOf, identityOf, isFields, type KubeObject, textAt, withAnnotations } from "../objects/object.ts";
import { isJob } from "../objects/pods.ts";
import { HOOK_PHASES, hookPhase, isOnlyFor, occasionsOf, withEvents, withoutHookAnnotations } from "./hooks.ts";
import { RUNS_AT } from "./job-runs.ts";
import { shortName, withNameSuffix } from "./names.ts";

/** Gives each run of a hook a Job with a name of its own. `retries` is the package's `retryJobs`. */
export function withHookJobs(objects: readonly KubeObject[], retries: Readonly<Record<string, number>>): KubeObject[] {
  const named = withDistinctNames(objects.map(podAsJob).flatMap(oneJobPerPhase));
  const jobs = named.filter(isJob).map(({ metadata }) => metadata.name);
  for (const name of Object.keys(retries).filter((each) => !jobs.includes(each))) {
    throw new KubegraftError("unknown-job", `\`retryJobs\` names "${name}", which is not a Job of this package`, {
      hint: didYouMean(name, jobs) ?? "Remove that entry.",
    });
  }
  return named.map((object) => {
    const { name } = object.metadata;
    if (!isJob(object) || !Object.hasOwn(retries, name)) return object;
    const retried = withSuffix(object, `retry${retries[name]}`);
    // An install hook would never run again, but the user has asked for this one run.
    return isOnlyFor("install", object) ? withAnnotations(retried, { [RUNS_AT]: "once" }) : retried;
  });
}

/** Turns a hook Pod into a Job, because a Pod cannot run again in place and Flux treats a failed Pod as ready. */
function podAsJob(object: KubeObject): KubeObject {
  if (groupKindOf(object) !== "Pod" || hookPhase(object) === undefined) return object;
  const { name, labels, annotations } = withoutHookAnnotations(object).metadata;
  const { spec } = object;
  const restarts = textAt(spec, "restartPolicy") !== "Never";
  const metadata = { ...object.metadata, name: shortName(name) };
  const template = {
    metadata: (labels ?? annotations) ? { labels, annotations } : undefined,
    spec: { ...(isFields(spec) && spec), restartPolicy: restarts ? "OnFailure" : "Never" },
  };
  return {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata,
    spec: restarts ? { template } : { backoffLimit: 0, template },
  };
}

function oneJobPerPhase(object: KubeObject): KubeObject[] {
  const phases = isJob(object) ? HOOK_PHASES.filter((phase) => occasionsOf(object, [phase]).length > 0) : [];
  return phases.length < 2 ? [object] : phases.map((phase) => withEvents(object, (event) => event.startsWith(phase)));
}

/** Renames hook Jobs that share a name. The install's Job keeps the name, because a pod may wait for it by name. */
function withDistinctNames(objects: readonly KubeObject[]): KubeObject[] {
  const hooks = objects.filter((object) => isJob(object) && hookPhase(object));
  const atUpgrade = hooks.filter((hook) => isOnlyFor("upgrade", hook));
  const taken = new Map<string, KubeObject>();
  const renamed = new Map<KubeObject, KubeObject>();
  for (const hook of [...hooks.filter((each) => !atUpgrade.includes(each)), ...atUpgrade]) {
    const first = taken.get(identityOf(hook));
    if (isDeepStrictEqual(first, hook)) continue;
    const role = atUpgrade.includes(hook) ? "upgrade" : hookPhase(hook);
    let job = hook;
    for (let count = 1; taken.has(identityOf(job)); count++) job = withSuffix(hook, `${role}${count > 1 ? count : ""}`);
    taken.set(identityOf(job), hook);
    renamed.set(hook, job);
  }
  return objects.map((object) => renamed.get(object) ?? object);
}

function withSuffix(job: KubeObject, suffix: string): KubeObject {
  return { ...job, metadata: { ...job.metadata, name: withNameSuffix(job.metadata.name, suffix) } };
}
