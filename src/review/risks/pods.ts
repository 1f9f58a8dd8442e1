import { REVISION } from "../../gitops/job-runs.ts";
import { shapeOf } from "../../objects/merge-keys.ts";
import { groupKindOf, isFields, textAt, type Value, valueAt } from "../../objects/object.ts";
import { isJob } from "../../objects/pods.ts";
import { isChurn } from "../changes/churn.ts";
import { diffFields, type FieldChange } from "../changes/fields.ts";
import type { ClusterDiff, ObjectPair } from "../model.ts";
import { code, listed, type Phrase } from "../phrase.ts";
import { earlierSelf, pairContainers } from "../workloads.ts";
import { type Risk, risk } from "./catalogue.ts";
import { isLeftAlone, isRecreated } from "./immutable.ts";

const RESTORE = "restore it with a patch or a value";
const PROBES = {
  startupProbe: `Its liveness probe can now kill it during a slow start, again and again; ${RESTORE}.`,
  livenessProbe: `A container that hangs is no longer restarted; ${RESTORE}.`,
  readinessProbe: `Pods get traffic, and rollouts go on, before they are ready; ${RESTORE}.`,
};

export function dropsProbe(pair: ObjectPair, cluster: ClusterDiff): Risk[] {
  if (!pair.after) return [];
  const containers = pairContainers(earlierSelf(pair, cluster), pair.after.object);
  return Object.entries(PROBES).flatMap(([probe, advice]) => {
    const losers = containers.filter(
      ({ before, after }) => isFields(before?.fields[probe]) && !isFields(after.fields[probe]),
    );
    const facts = losers.map(({ after }) => `container ${code(after.name)} loses its ${probe}`);
    return risk("drops-probe", facts, advice);
  });
}

const ROLLING = ["Deployment.apps", "StatefulSet.apps", "DaemonSet.apps"];

export function restartsPods({ before, after }: ObjectPair): Risk[] {
  if (!before || !after) return [];
  const { object } = after;
  const reruns = isJob(object) && isRecreated(object) && !isLeftAlone(object);
  if (!reruns && !ROLLING.includes(groupKindOf(object))) return [];
  const [old, next] = [before, after].map((side) => valueAt(side.object, "spec", "template"));
  const changes = diffFields(old, next, shapeOf(object).field("spec").field("template")).filter(countsAsChange);
  if (changes.length === 0) return [];

  const strategy = textAt(object, "spec", "strategy", "type") ?? textAt(object, "spec", "updateStrategy", "type");
  const advice = reruns
    ? "The Job is replaced and runs again; make sure that it is safe to repeat."
    : strategy === "Recreate"
      ? "All its pods stop before new ones start; merge when a short outage is acceptable."
      : strategy === "OnDelete"
        ? "Its pods keep the old template until they are deleted; delete them one by one when it suits you."
        : "Its pods are replaced in a rolling update; merge when a restart is acceptable.";
  return risk("restarts-pods", [reasonFor(changes)], advice);
}

/** The API server stores these maps alike whether empty or missing. Most others, such as `emptyDir`, differ. */
const PLAIN_MAPS =
  /(^|\.)(metadata|labels|annotations|nodeSelector|resources|limits|requests)$|^spec\.securityContext$/;

function countsAsChange({ path, before, after }: FieldChange): boolean {
  const isNothing = (value: Value | undefined, at: string): boolean =>
    isFields(value)
      ? PLAIN_MAPS.test(at) && Object.entries(value).every(([key, each]) => isNothing(each, `${at}.${key}`))
      : value === undefined || value === null || (Array.isArray(value) && value.length === 0);
  const at = path.filter((step) => typeof step === "string").join(".");
  return !isNothing(before, at) || !isNothing(after, at);
}

function reasonFor(changes: readonly FieldChange[]): Phrase {
  const real = changes.filter((change) => !isChurn(change));
  const partOf = ({ path }: FieldChange): string => {
    const names = path.filter((step) => typeof step === "string");
    return (/containers$/i.test(names[1] ?? "") ? names[2] : undefined) ?? names[1] ?? names[0] ?? "template";
  };
  const parts = [...new Set(real.map(partOf))].sort((a, b) => Number(b === "image") - Number(a === "image"));
  if (parts.length > 0) return `changes ${listed(parts.map(code), 6)}`;
  if (changes.some(({ path }) => path.at(-1) === REVISION)) return "is a hook that runs again, as its package changes";
  return `changes only ${listed(changes.map(({ path }) => code(String(path.at(-1)))))}`;
}
