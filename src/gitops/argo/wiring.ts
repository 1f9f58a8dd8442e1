// Assembles everything that Argo CD needs for one cluster.

import { identityOf, isFields, type KubeObject, valueAt } from "../../objects/object.ts";
import { isJob } from "../../objects/pods.ts";
import { asRetired, MOVED_FILE, type Owner, planHandover } from "../handover.ts";
import { type Overlay, pathIn, type SyncPlan, type Wiring } from "../plan.ts";
import { accountOf, projectFor, RETRY, rootApplication } from "./application.ts";
import { withoutFirstSync } from "./first-sync.ts";
import { healthPatch } from "./health.ts";
import { argoOverlay, packageApplications } from "./package.ts";

/** Without the `argo` setting, every object has moved to Flux, and only retired Applications are left. */
export function argoWiring(
  plan: SyncPlan,
  before: readonly Owner[],
  wanted: ReadonlySet<string>,
  operators: ReadonlySet<string>,
): Wiring {
  const { argo } = plan.config;
  const synced = argo ? packageApplications({ ...plan, argo }) : [];
  const owned = new Map(synced.map(({ application, objects }) => [application.metadata.name, objects]));
  const handover = planHandover(before, owned, wanted, operators);
  const retired = handover.retired.map(({ unit }) => ({ application: emptied(plan, unit), overlay: {} as Overlay }));

  const overlays = new Map<string, Overlay>(synced.flatMap(({ bases }) => Object.entries(bases ?? {})));
  for (const { application, overlay } of [...synced, ...retired]) {
    const { name } = application.metadata;
    const objects = { ...overlay?.objects, [MOVED_FILE]: handover.moved.get(name) ?? [] };
    if (overlay) overlays.set(argoOverlay(name), { ...overlay, objects });
  }
  // An Application that takes over Jobs from one with another name is new, although its package is already installed.
  // The `.pre` and `.post` Applications that an earlier version of kubegraft wrote do not count, because they hand over
  // to an Application that already exists.
  const renamed = [...handover.moved].filter(([name]) => !owned.has(name) && !/\.(pre|post)(\.|$)/.test(name));
  const inherited = new Set(renamed.flatMap(([, standIns]) => standIns.filter(isJob).map(identityOf)));
  const objects = [
    ...synced.map(({ application, objects }) =>
      objects.some((object) => inherited.has(identityOf(object))) ? withoutFirstSync(application) : application,
    ),
    ...retired.map(({ application }) => application),
  ];
  if (argo === undefined) return { root: {}, objects, overlays };

  const accounts = new Set(objects.flatMap((each) => accountOf(each) ?? []));
  const health = healthPatch(plan);
  return {
    root: { "argo.yaml": rootApplication({ ...plan, argo }), ...(health && { "argocd-cm.patch.yaml": health }) },
    objects: [...objects, ...[...accounts].map((account) => projectFor({ ...plan, argo }, account))],
    overlays,
  };
}

/** Retires an Application: it prunes its objects except those that moved, and deleting it later deletes nothing. */
function emptied(plan: SyncPlan, { apiVersion, kind, metadata, spec }: KubeObject): KubeObject {
  const automated = valueAt(spec, "syncPolicy", "automated");
  return asRetired({
    apiVersion,
    kind,
    metadata: { name: metadata.name, namespace: metadata.namespace as string },
    spec: {
      project: valueAt(spec, "project"),
      source: {
        repoURL: plan.config.argo?.repo ?? valueAt(spec, "source", "repoURL"),
        targetRevision: plan.config.argo?.revision ?? valueAt(spec, "source", "targetRevision"),
        path: pathIn(plan, "overlays", argoOverlay(metadata.name)),
      },
      destination: valueAt(spec, "destination"),
      syncPolicy: { automated: isFields(automated) ? { ...automated, allowEmpty: true } : undefined, retry: RETRY },
    },
  });
}
