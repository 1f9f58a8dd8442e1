// A driver knows how one engine is told of a commit, and how that engine says that it is done.

import { randomUUID } from "node:crypto";
import { until } from "../../../testbed/cluster/until.ts";
import type { Engine } from "../../../testbed/engines/bed.ts";
import type { Live, LiveObjects } from "./objects.ts";

/** A unit is a Kustomization or an Application. */
export interface Unit {
  readonly name: string;
  /** The unit has applied the commit, is healthy, and has nothing under way. */
  readonly ready: boolean;
  readonly message: string;
  readonly object: Live;
}

export interface Driver {
  /** Returns the units that read from the repository. */
  units(bed: LiveObjects, url: string, sha: string): Promise<Unit[]>;
  /** Does what the git host's webhook would. */
  nudge(bed: LiveObjects, url: string, only?: readonly string[]): Promise<unknown>;
  /** Forces one reconciliation, and returns a test of whether a later copy of the unit has had it. */
  force(bed: LiveObjects, unit: Live): Promise<(later: Live) => boolean>;
}

const KUSTOMIZATION = "Kustomization.kustomize.toolkit.fluxcd.io";
const APPLICATION = "Application.argoproj.io";
const REQUESTED_AT = "reconcile.fluxcd.io/requestedAt";
const REFRESH = "argocd.argoproj.io/refresh";

const annotate = (bed: LiveObjects, kind: string, { metadata }: Live, annotations: object) =>
  bed.patch(kind, metadata.name, metadata.namespace, { metadata: { annotations } }, "testbed").catch((error) => {
    if (error.status !== 404) throw error;
  });

const sourcesOf = async (bed: LiveObjects, url: string) =>
  (await bed.list("GitRepository")).filter(({ spec }) => spec.url === url);

const flux: Driver = {
  async units(bed, url, sha) {
    const sources = (await sourcesOf(bed, url)).map(({ metadata }) => `${metadata.namespace}/${metadata.name}`);
    return (await bed.list(KUSTOMIZATION))
      .filter(({ metadata, spec: { sourceRef } }) =>
        sources.includes(`${sourceRef.namespace ?? metadata.namespace}/${sourceRef.name}`),
      )
      .map((object) => fluxUnit(object, sha));
  },
  async nudge(bed, url) {
    for (const source of await sourcesOf(bed, url))
      await annotate(bed, "GitRepository", source, { [REQUESTED_AT]: randomUUID() });
  },
  async force(bed, unit) {
    const token = randomUUID();
    await annotate(bed, KUSTOMIZATION, unit, { [REQUESTED_AT]: token });
    return ({ spec, status }) => spec.suspend || status?.lastHandledReconcileAt === token;
  },
};

function fluxUnit(object: Live, sha: string): Unit {
  const { metadata, spec, status = {} } = object;
  const condition = (wanted: string) => status.conditions?.find(({ type }) => type === wanted);
  const applied = status.lastAppliedRevision?.split(":").at(-1);
  const current = status.observedGeneration === metadata.generation && applied === sha;
  const settled = condition("Ready")?.status === "True" && !condition("Reconciling");
  const message = [
    metadata.deletionTimestamp && "being deleted",
    spec.suspend && "suspended",
    `applied ${applied?.slice(0, 7) ?? "nothing"}`,
    condition("Ready") && `${condition("Ready").reason}: ${condition("Ready").message}`,
    condition("Reconciling")?.message,
  ];
  const ready = !metadata.deletionTimestamp && (spec.suspend === true || (current && settled));
  return { name: metadata.name, ready, message: message.filter(Boolean).join("; "), object };
}

const applicationsOf = async (bed: LiveObjects, url: string) =>
  (await bed.list(APPLICATION)).filter(({ spec }) =>
    (spec.sources ?? [spec.source]).some(({ repoURL }) => repoURL === url),
  );

const argo: Driver = {
  units: async (bed, url, sha) => (await applicationsOf(bed, url)).map((object) => argoUnit(object, sha)),
  async nudge(bed, url, only) {
    // A refresh that is under way would take the new request for its own, and might miss the commit.
    const chosen = await until(
      async () => {
        const all = (await applicationsOf(bed, url)).filter(({ metadata }) => only?.includes(metadata.name) ?? true);
        return all.every(({ metadata }) => !metadata.annotations?.[REFRESH] || metadata.deletionTimestamp) && all;
      },
      { what: "Argo CD to finish its last refresh", seconds: 300 },
    );
    await Promise.all(chosen.map((object) => annotate(bed, APPLICATION, object, { [REFRESH]: "normal" })));
  },
  async force(bed, unit) {
    await annotate(bed, APPLICATION, unit, { [REFRESH]: "hard" });
    return ({ metadata }) => !metadata.annotations?.[REFRESH];
  },
};

function argoUnit(object: Live, sha: string): Unit {
  const { metadata, spec, operation, status = {} } = object;
  const { sync = {}, health = {}, operationState: last, conditions = [], resources = [] } = status;
  const revisionsOf = (result: Live): string[] => result?.revisions ?? [result?.revision ?? "nothing"];
  const pathsOf = (given: Live) => String((given?.sources ?? [given?.source]).map((source) => source?.path));
  const current = revisionsOf(sync).every((each) => each === sha) && pathsOf(sync.comparedTo) === pathsOf(spec);
  const busy = operation || metadata.annotations?.[REFRESH] || ["Running", "Terminating"].includes(last?.phase);
  // A failed hook leaves an Application Synced and Healthy.
  const failed = ["Failed", "Error"].includes(last?.phase) && revisionsOf(last.syncResult).includes(sha);
  const behind = resources
    .filter((each) => each.status === "OutOfSync" || (each.health && each.health.status !== "Healthy"))
    .map((each) => [each.kind, each.name, each.status, each.health?.status, each.health?.message].join(" ").trim());
  const message = [
    metadata.deletionTimestamp && "being deleted",
    `${sync.status} at ${revisionsOf(sync).map((each) => each.slice(0, 7))}`,
    health.status,
    metadata.annotations?.[REFRESH] && "a refresh is due",
    last && `operation ${last.phase}: ${last.message}`,
    ...conditions.map((condition) => `${condition.type}: ${condition.message}`),
    ...behind.slice(0, 6),
  ];
  const settled = sync.status === "Synced" && health.status === "Healthy" && !busy && !failed;
  const ready = !metadata.deletionTimestamp && current && settled;
  return { name: metadata.name, ready, message: message.filter(Boolean).join("; "), object };
}

export const DRIVERS: Record<Engine, Driver> = { flux, argo };
