// Argo CD orders objects at every commit only inside one Application, so a package's units share one Application. There
// are two exceptions. The CRDs get an Application that waits for nothing, and the encrypted Secrets get one that runs
// the decrypting plugin in place of kustomize.

import { remember } from "../../base/parallel.ts";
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

/** No wave waits for these kinds. Their health depends on things outside the package, such as an ingress controller. */
const UNAWAITED_KINDS = ["Ingress.networking.k8s.io", "HorizontalPodAutoscaler.autoscaling", "CronJob.batch"];
const ONLY_CHANGES = "ApplyOutOfSyncOnly=true";

export interface PlannedApplication {
  readonly application: KubeObject;
  /** The package's objects that the Application applies. */
  readonly objects: readonly KubeObject[];
  readonly overlay?: Overlay;
  /** The overlays that `overlay` builds on, keyed by folder name. */
  readonly bases?: Readonly<Record<string, Overlay>>;
}

/** What makes an Application sync in the right order, both internally and relative to other Applications. */
interface Ordering {
  readonly patches: readonly Fields[];
  readonly gatesAndSignal: readonly KubeObject[];
  /** Whether a sync can pause between two waves. */
  readonly mayWait: boolean;
}

/** Plans the Applications of every package in a cluster. */
export function packageApplications(plan: ArgoPlan): PlannedApplication[] {
  const awaited = new Map([...plan.packages.values()].map((planned) => [planned, awaitedBy(plan, planned)]));
  const dependants = new Map<string, PlannedPackage[]>();
  for (const [planned, names] of awaited) for (const name of names) remember(dependants, name, () => []).push(planned);

  return [...awaited].flatMap(([planned, names]) => {
    const crds = planned.units.filter(({ part }) => part === "crds");
    const applications = crds.map((unit) => crdsApplication(plan, planned, unit));
    if (ownUnits(planned).length === 0) return applications;

    const signals = names.map(signalName);
    const secrets = objectsOf(ownUnits(planned)).filter(isEncrypted);
    if (secrets.length > 0) {
      // The name changes with the Secrets, so the workloads do not restart before their new Secrets exist.
      const ready = signalName(`${planned.release.name}-${planned.revisionOf(secrets).slice(-6)}`);
      applications.push(secretsApplication(plan, planned, secrets, ready));
      signals.push(ready);
    }
    const ordering = orderingOf(plan, planned, signals, dependants.get(planned.release.name) ?? []);
    return [...applications, mainApplication(plan, planned, ordering)];
  });
}

function crdsApplication(plan: ArgoPlan, { release }: PlannedPackage, crds: Unit): PlannedApplication {
  const plain = application(plan, crds.name, {
    path: pathIn(plan, "packages", release.name, "crds"),
    sync: { ...release.sync, prune: false },
    syncOptions: [ONLY_CHANGES, "ServerSideApply=true"],
  });
  // The API server drops unknown fields from a schema, so only a server-side diff shows whether a CRD has changed.
  // That diff is right only for objects that were also applied server-side.
  return { application: withAnnotations(plain, { [ARGO_COMPARE]: "ServerSideDiff=true" }), objects: crds.objects };
}

function secretsApplication(
  plan: ArgoPlan,
  { release }: PlannedPackage,
  secrets: readonly KubeObject[],
  ready: string,
): PlannedApplication {
  const name = `${release.name}.secrets`;
  return {
    objects: secrets,
    application: application(plan, name, {
      path: overlayPath(plan, name),
      sync: release.sync,
      source: { plugin: { name: plan.argo.plugin } },
      syncOptions: [ONLY_CHANGES],
    }),
    overlay: { copies: secrets, objects: { "signal.yaml": [signal(ready, Math.max(...secrets.map(waveOf)) + 1)] } },
  };
}

function mainApplication(plan: ArgoPlan, planned: PlannedPackage, ordering: Ordering): PlannedApplication {
  const { name, sync, takeOver } = planned.release;
  const objects = clearObjects(planned);
  const jobs = objects.filter(isJob);
  const atFirstSync = firstSyncPatches(jobs, takeOver);
  return {
    objects,
    application: application(plan, name, {
      path: overlayPath(plan, name),
      sync,
      revision: ordering.mayWait ? planned.revisionOf(objectsOf(ownUnits(planned))) : undefined,
      source: { kustomize: atFirstSync.length > 0 ? { patches: atFirstSync } : undefined },
      // A failed hook Job counts as in sync. It must still hold up the later waves, so no sync may skip it.
      syncOptions: ["SkipDryRunOnMissingResource=true", ...(jobs.some(isHookJob) ? [] : [ONLY_CHANGES])],
      ignoreDifferences: jobs.filter(runsOnce).map(neverChanged),
    }),
    ...mainOverlays(planned, [...defaultPatches(jobs), ...ordering.patches], ordering.gatesAndSignal),
  };
}

function mainOverlays(
  planned: PlannedPackage,
  patches: Fields[],
  gatesAndSignal: readonly KubeObject[],
): Pick<PlannedApplication, "overlay" | "bases"> {
  const { name } = planned.release;
  const overlayOn = (resources: string[]): Overlay => ({
    kustomization: { resources, patches: patches.length > 0 ? patches : undefined },
    objects: { "order.yaml": gatesAndSignal },
  });
  const folders = ownUnits(planned).map(({ part }) => `../../packages/${name}/${part}`);
  const secrets = objectsOf(ownUnits(planned)).filter(isEncrypted);
  if (secrets.length === 0) return { overlay: overlayOn(folders) };
  // A base overlay removes the encrypted Secrets, so that the main overlay can hold a stand-in for any of them.
  const clear = { kustomization: { resources: folders, patches: secrets.map(targetOf).map(deleting) } };
  return { overlay: overlayOn([`../clear.${name}`]), bases: { [`clear.${name}`]: clear } };
}

/** `signals` names the signals that the package waits for, and `dependants` are the packages that wait for it. */
function orderingOf(
  plan: SyncPlan,
  planned: PlannedPackage,
  signals: readonly string[],
  dependants: readonly PlannedPackage[],
): Ordering {
  const { name, sync } = planned.release;
  const waves = clearObjects(planned).map(waveOf);
  const lastWave = Math.max(0, ...waves) + (dependants.length > 0 && sync.wait !== false ? 1 : 0);
  const appliedLast = lastWave > 0 ? unawaited(plan, planned, dependants) : [];
  const deletedLast = operatorKinds(planned);
  return {
    patches: [
      ...appliedLast.map((object) => annotating(targetOf(object), { [ARGO_WAVE]: String(lastWave) })),
      ...deletedLast.map((kind) =>
        annotating({ kind, annotationSelector: `!${ARGO_OPTIONS}` }, { [ARGO_OPTIONS]: "PruneLast=true" }),
      ),
    ],
    gatesAndSignal: [
      ...signals.map((namespace) => gate(name, namespace)),
      ...(dependants.length > 0 ? [signal(signalName(name), lastWave)] : []),
    ],
    mayWait: new Set([...waves, lastWave]).size > 1 || deletedLast.length > 0,
  };
}

function overlayPath(plan: SyncPlan, name: string): string {
  return pathIn(plan, "overlays", argoOverlay(applicationName(plan, name)));
}

/** Returns the units that the package's main Application covers. */
function ownUnits({ units }: PlannedPackage): Unit[] {
  return units.filter(({ part }) => part !== "crds");
}

function clearObjects(planned: PlannedPackage): KubeObject[] {
  return objectsOf(ownUnits(planned)).filter((object) => !isEncrypted(object));
}

/** Names the packages to wait for. A suspended dependency, or one with only CRDs, is replaced by its dependencies. */
function awaitedBy(plan: SyncPlan, { dependsOn }: PlannedPackage): string[] {
  const names = dependsOn.flatMap((name) => {
    const other = plan.packages.get(name);
    if (other === undefined) return [];
    return ownUnits(other).length > 0 && !other.release.sync.suspend ? name : awaitedBy(plan, other);
  });
  return [...new Set(names)].sort();
}

function neverChanged({ metadata: { name, namespace } }: KubeObject): Fields {
  return { group: "batch", kind: "Job", name, namespace, jsonPointers: ["/spec"] };
}

/**
 * Returns the objects that no wave may wait for. They include the package's `resources` unit if that needs a dependant,
 * as a CNI's Certificate needs cert-manager.
 */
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

/** Returns one pattern for the kinds that make up an operator, if its package has resources for it to finalize. */
function operatorKinds({ units }: PlannedPackage): string[] {
  const own = new Set(customKinds(objectsOf(units)).map(({ groupKind }) => groupKind));
  const [resources, others] = [true, false].map((isOwn) =>
    objectsOf(units).filter((object) => own.has(groupKindOf(object)) === isOwn && !isSpared(object)),
  );
  return resources?.length && others?.length ? [[...new Set(others.map(({ kind }) => kind))].sort().join("|")] : [];
}
