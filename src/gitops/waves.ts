// Orders a package's objects inside its Argo CD Application. A wave starts once the wave before it is healthy.

import { identityOf, type KubeObject } from "../objects/object.ts";
import { isJob } from "../objects/pods.ts";
import type { SyncSettings } from "../project/config/sync.ts";
import { expectsHealth } from "./hooks.ts";
import { neededBy } from "./needs.ts";
import { type Part, phaseOf, stepOf } from "./units.ts";

const FIRST_PRE_WAVE = -100;

/** Gives each object its wave. Wave 0 holds the workloads, and the first post hooks unless they wait for health. */
export function assignWaves(parts: ReadonlyMap<KubeObject, Part>, { wait }: SyncSettings): Map<KubeObject, number> {
  const postJobs = [...parts].filter(([object, part]) => phaseOf(part) === "post" && isJob(object));
  // The workloads may need a Job, such as one that creates their schema, to become healthy at all.
  const postWaits = wait ?? postJobs.every(([job]) => expectsHealth(job));
  const waveOf = (part: Part): number => {
    if (phaseOf(part) === "pre") return FIRST_PRE_WAVE + stepOf(part) - 1;
    return phaseOf(part) === "post" ? stepOf(part) - (postWaits ? 0 : 1) : 0;
  };
  const waves = new Map([...parts].map(([object, part]) => [object, waveOf(part)]));

  // A claim may stay unbound until a pod mounts it, so it joins the wave of the first such pod.
  for (const claim of [...waves.keys()].filter(({ kind }) => kind === "PersistentVolumeClaim")) {
    const users = [...waves].filter(([object]) => neededBy(object).includes(identityOf(claim)));
    waves.set(claim, users.length > 0 ? Math.min(...users.map(([, wave]) => wave)) : 0);
  }
  return waves;
}
