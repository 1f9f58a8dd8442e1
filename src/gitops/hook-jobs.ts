// Helm can run one hook several times under one name. Git holds each object once, so each run becomes a Job.

import { isDeepStrictEqual } from "node:util";
import { KubegraftError } from "../base/errors.ts";
import { didYouMean } from "../base/text.ts";
import { sha256 } from "../base/tree.ts";
import { groupKindOf, identityOf, isFields, type KubeObject, textAt, withAnnotations } from "../objects/object.ts";
import { isJob } from "../objects/pods.ts";
import { hookPhase, isOnlyFor, occasionsOf, PHASES, withEvents, withoutHookAnnotations } from "./hooks.ts";
import { RUNS_AT } from "./job-runs.ts";

/** A Job's name becomes a label's value. */
const MAX_NAME_LENGTH = 63;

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
    // The install is over, and the user asks for this run all the same.
    return isOnlyFor("install", object) ? withAnnotations(retried, { [RUNS_AT]: "once" }) : retried;
  });
}

/** A Pod cannot be run again in place, and Flux takes a failed one for ready. */
function podAsJob(object: KubeObject): KubeObject {
  if (groupKindOf(object) !== "Pod" || hookPhase(object) === undefined) return object;
  const { name, labels, annotations } = withoutHookAnnotations(object).metadata;
  const { spec } = object;
  const restarts = textAt(spec, "restartPolicy") !== "Never";
  const short = name.length <= MAX_NAME_LENGTH ? name : suffixed(name, sha256(name).slice(-8));
  const metadata = { ...object.metadata, name: short };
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
  const phases = isJob(object) ? PHASES.filter((phase) => occasionsOf(object, [phase]).length > 0) : [];
  return phases.length < 2 ? [object] : phases.map((phase) => withEvents(object, (event) => event.startsWith(phase)));
}

/** The Job that runs at the install keeps the name, as a first pod may wait for it by that name. */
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

function suffixed(name: string, suffix: string): string {
  return `${name.slice(0, MAX_NAME_LENGTH - suffix.length - 1).replace(/[-.]+$/, "")}-${suffix}`;
}

function withSuffix(job: KubeObject, suffix: string): KubeObject {
  return { ...job, metadata: { ...job.metadata, name: suffixed(job.metadata.name, suffix) } };
}
