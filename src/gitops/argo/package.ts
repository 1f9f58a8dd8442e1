// Argo CD orders objects at every commit only inside one Application, so a package's units share one. Its CRDs have
// another, which waits for nothing, and so have its encrypted Secrets, which need a plugin in place of kustomize.

import { customKinds } from "../../objects/crds.ts";
import { type Fields, groupKindOf, isEncrypted, type KubeObject, withAnnotations } from "../../objects/object.ts";
import { isJob } from "../../objects/pods.ts";
import { syncsAfter } from "../graph.ts";
import { isHookJob, runsOnce } from "../job-runs.ts";
import { ARGO_COMPARE, ARGO_OPTIONS, ARGO_WAVE, isSpared, waveOf } from "../marks.ts";
import { idleClaims } from "../needs.ts";
import { annotating, deleting, targetOf } from "../patches.ts";
import { type Overlay, objectsOf, type PlannedPackage, pathIn, type SyncPlan } from "../plan.ts";
import { type Unit, unitName } from "../units.ts";
import { type ArgoPlan, application, applicationName } from "./application.ts";
import { defaultPatches, firstSyncPatches } from "./first-sync.ts";
import { gate, signal, signalName } from "./gates.ts";

export const argoOverlay = (name: string): string => `argo.${name}`;

/** Their health depends on what lies outside the package, such as an ingress controller, so no wave waits for them. */
const UNAWAITED_KINDS = ["Ingress.networking.k8s.io", "HorizontalPodAutoscaler.autoscaling", "CronJob.batch"];
const ONLY_CHANGES = "ApplyOutOfSyncOnly=true";

export interface Synced {
  readonly application: KubeObject;
  /** The objects of the package that it applies. */
  readonly objects: readonly KubeObject[];
  readonly overlay?: Overlay;
  /** The overlays that this one builds on, by name. */
  readonly bases?: Readonly<Record<string, Overlay>>;
}

export function packageApplications(plan: ArgoPlan, planned: PlannedPackage): Synced[] {
  const { name, sync } = planned.release;
  const synced: Synced[] = [];
  const crds = planned.units.find(({ part }) => part === "crds");
  if (crds) {
    const path = pathIn(plan, "packages", name, "crds");
    const options = { path, sync: { ...sync, prune: false }, syncOptions: [ONLY_CHANGES, "ServerSideApply=true"] };
    // The API server drops what it does not know from a schema, so only it can tell whether a CRD has changed.
    // Its answer is right only for what was applied on its side too.
    const compared = withAnnotations(application(plan, crds.name, options), { [ARGO_COMPARE]: "ServerSideDiff=true" });
    synced.push({ application: compared, objects: crds.objects });
  }

  const secrets = objectsOf(ownUnits(planned)).filter(isEncrypted);
  // The workloads must not restart before their new Secrets are there.
  const secretsSignal = secrets.length > 0 ? [signalName(`${name}-${planned.revisionOf(secrets).slice(-6)}`)] : [];
  for (const each of secretsSignal) {
    const path = overlayPath(plan, `${name}.secrets`);
    const options = { path, sync, source: { plugin: { name: plan.argo.plugin } }, syncOptions: [ONLY_CHANGES] };
    const last = Math.max(...secrets.map(waveOf)) + 1;
    const overlay = { copies: secrets, objects: { "signal.yaml": [signal(each, last)] } };
    synced.push({ application: application(plan, `${name}.secrets`, options), objects: secrets, overlay });
  }
  if (ownUnits(planned).length > 0)
    synced.push(mainApplication(plan, planned, [...awaitedBy(plan, planned).map(signalName), ...secretsSignal]));
  return synced;
}

function overlayPath(plan: SyncPlan, name: string): string {
  return pathIn(plan, "overlays", argoOverlay(applicationName(plan, name)));
}

function ownUnits({ units }: PlannedPackage): Unit[] {
  return units.filter(({ part }) => part !== "crds");
}

/** A dependency with nothing to wait for stands for its own dependencies. */
function awaitedBy(plan: SyncPlan, { dependsOn }: PlannedPackage): string[] {
  const names = dependsOn.flatMap((name) => {
    const other = plan.packages.get(name);
    if (other === undefined) return [];
    return ownUnits(other).length > 0 && !other.release.sync.suspend ? name : awaitedBy(plan, other);
  });
  return [...new Set(names)].sort();
}

function mainApplication(plan: ArgoPlan, planned: PlannedPackage, awaited: readonly string[]): Synced {
  const { name, sync, takeOver } = planned.release;
  const all = objectsOf(ownUnits(planned));
  const objects = all.filter((object) => !isEncrypted(object));
  const jobs = objects.filter(isJob);
  const dependants = [...plan.packages.values()].filter((other) => awaitedBy(plan, other).includes(name));
  const waves = objects.map(waveOf);
  const lastWave = Math.max(0, ...waves) + (dependants.length > 0 && sync.wait !== false ? 1 : 0);
  const deletedLast = operatorKinds(planned);

  const patches = [
    ...defaultPatches(jobs),
    ...(lastWave > 0 ? unawaited(plan, planned, dependants) : []).map((object) =>
      annotating(targetOf(object), { [ARGO_WAVE]: String(lastWave) }),
    ),
    ...deletedLast.map((kind) =>
      annotating({ kind, annotationSelector: `!${ARGO_OPTIONS}` }, { [ARGO_OPTIONS]: "PruneLast=true" }),
    ),
  ];
  const order = [
    ...awaited.map((namespace) => gate(name, namespace)),
    ...(dependants.length > 0 ? [signal(signalName(name), lastWave)] : []),
  ];
  const folders = ownUnits(planned).map(({ part }) => `../../packages/${name}/${part}`);
  // An overlay of its own takes the encrypted Secrets out, so that this one can hold a stand-in for any of them.
  const deletions = all.filter(isEncrypted).map((secret) => deleting(targetOf(secret)));
  const clear = deletions.length > 0 ? `clear.${name}` : undefined;
  const atFirstSync = firstSyncPatches(jobs, takeOver);
  const mayWait = new Set([...waves, lastWave]).size > 1 || deletedLast.length > 0;
  return {
    objects,
    application: application(plan, name, {
      path: overlayPath(plan, name),
      sync,
      revision: mayWait ? planned.revisionOf(all) : undefined,
      source: { kustomize: atFirstSync.length > 0 ? { patches: atFirstSync } : undefined },
      // A hook Job that has failed is in sync, and must hold up the later waves all the same.
      syncOptions: ["SkipDryRunOnMissingResource=true", ...(jobs.some(isHookJob) ? [] : [ONLY_CHANGES])],
      ignoreDifferences: jobs.filter(runsOnce).map(neverChanged),
    }),
    bases: clear ? { [clear]: { kustomization: { resources: folders, patches: deletions } } } : {},
    overlay: {
      kustomization: {
        resources: clear ? [`../${clear}`] : folders,
        patches: patches.length > 0 ? patches : undefined,
      },
      objects: { "order.yaml": order },
    },
  };
}

function neverChanged({ metadata: { name, namespace } }: KubeObject): Fields {
  return { group: "batch", kind: "Job", name, namespace, jsonPointers: ["/spec"] };
}

/** A package's resources may themselves need a dependant, as a CNI's Certificate needs cert-manager. */
function unawaited(plan: SyncPlan, planned: PlannedPackage, dependants: readonly PlannedPackage[]): KubeObject[] {
  const objects = objectsOf(planned.units);
  const resources = planned.units.find(({ part }) => part === "resources");
  const needsDependant = dependants.some(
    ({ release }) => resources && syncsAfter(plan.graph.edges, resources.name, unitName(release.name, "main")),
  );
  return [
    ...objects.filter((object) => UNAWAITED_KINDS.includes(groupKindOf(object))),
    ...idleClaims(objects),
    ...(needsDependant ? (resources?.objects ?? []) : []),
  ];
}

/** The kinds that an operator is made of, as one pattern, if its package has resources for it to finalize. */
function operatorKinds({ units }: PlannedPackage): string[] {
  const own = new Set(customKinds(objectsOf(units)).map(({ groupKind }) => groupKind));
  const [resources, others] = [true, false].map((isOwn) =>
    objectsOf(units).filter((object) => own.has(groupKindOf(object)) === isOwn && !isSpared(object)),
  );
  return resources?.length && others?.length ? [[...new Set(others.map(({ kind }) => kind))].sort().join("|")] : [];
}
