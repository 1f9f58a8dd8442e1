import { KubegraftError } from "../../base/errors.ts";
import { type Fields, groupOf, type KubeObject, textAt } from "../../objects/object.ts";
import type { Config } from "../../project/config/schema.ts";
import type { SyncSettings } from "../../project/config/sync.ts";
import { ARGO_FINALIZER, ARGO_OPTIONS, ARGO_WAVE, ROOT } from "../marks.ts";
import { pathIn, type SyncPlan } from "../plan.ts";
import { FIRST_SYNC_FIELD } from "./first-sync.ts";

export type ArgoPlan = SyncPlan & { readonly argo: NonNullable<Config["argo"]> };

const PROJECT_PREFIX = "kubegraft.as.";
const IN_CLUSTER = { server: "https://kubernetes.default.svc" };
/** An Application retries for ever, because what it needs may arrive at any time. Each retry uses the latest commit. */
export const RETRY = { limit: -1, refresh: true, backoff: { duration: "5s", factor: 2, maxDuration: "1m" } };

export interface ApplicationOptions {
  readonly path: string;
  readonly sync: SyncSettings;
  readonly source?: Fields;
  readonly syncOptions?: readonly string[];
  readonly ignoreDifferences?: readonly Fields[];
  /** A digest of the Application's files. Set it if a sync waits for health between waves. */
  readonly revision?: string | undefined;
}

/** Adds the cluster's name if it has an `argoDestination`, because one Argo CD may then serve several clusters. */
export function applicationName({ cluster }: SyncPlan, name: string): string {
  return cluster.argoDestination === undefined ? name : `${name}.${cluster.name}`;
}

function destinationOf({ cluster }: SyncPlan): Fields {
  return cluster.argoDestination === undefined ? IN_CLUSTER : { name: cluster.argoDestination };
}

export function application(plan: ArgoPlan, name: string, options: ApplicationOptions): KubeObject {
  const { argo } = plan;
  const { path, sync, source, syncOptions = [], revision } = options;
  const prune = sync.prune !== false;
  const ignored = [
    ...(options.ignoreDifferences ?? []),
    ...(sync.ignore ?? []).map(({ apiVersion, kind, name, paths }) => ({
      group: groupOf(apiVersion) || undefined,
      kind,
      name,
      jsonPointers: paths,
    })),
  ];
  return {
    apiVersion: "argoproj.io/v1alpha1",
    kind: "Application",
    metadata: {
      name: applicationName(plan, name),
      namespace: argo.namespace,
      // A sync waits for health without a limit, and takes no new commit meanwhile. Replacing the Application ends it.
      annotations: { [ARGO_WAVE]: "0", [ARGO_OPTIONS]: revision && "Replace=true" },
      finalizers: prune && !sync.suspend ? [ARGO_FINALIZER] : undefined,
    },
    spec: {
      project: sync.serviceAccount ? PROJECT_PREFIX + sync.serviceAccount : argo.project,
      source: { repoURL: argo.repo, targetRevision: argo.revision, path, name: revision, ...source },
      destination: destinationOf(plan),
      ignoreDifferences: ignored.length > 0 ? ignored : undefined,
      syncPolicy: {
        automated: sync.suspend ? undefined : { prune, selfHeal: true },
        syncOptions: [...syncOptions, ...(ignored.length > 0 ? ["RespectIgnoreDifferences=true"] : [])],
        retry: RETRY,
      },
    },
  };
}

/** Builds the root. It has one wave, so it never waits, and no finalizer, so deleting it deletes nothing else. */
export function rootApplication(plan: ArgoPlan): KubeObject {
  const { argo } = plan;
  return {
    apiVersion: "argoproj.io/v1alpha1",
    kind: "Application",
    metadata: { name: applicationName(plan, ROOT), namespace: argo.namespace },
    spec: {
      project: "default",
      source: { repoURL: argo.repo, targetRevision: argo.revision, path: pathIn(plan, "argo") },
      destination: { ...IN_CLUSTER, namespace: argo.namespace },
      ignoreDifferences: [{ group: "argoproj.io", kind: "Application", jsonPointers: [FIRST_SYNC_FIELD] }],
      syncPolicy: {
        automated: { prune: true, allowEmpty: true },
        syncOptions: ["ApplyOutOfSyncOnly=true", "RespectIgnoreDifferences=true"],
        retry: RETRY,
      },
    },
  };
}

/** Returns the ServiceAccount that one of kubegraft's Applications impersonates, if any. */
export function accountOf({ spec }: KubeObject): string | undefined {
  const project = textAt(spec, "project");
  return project?.startsWith(PROJECT_PREFIX) ? project.slice(PROJECT_PREFIX.length) : undefined;
}

/** Builds the AppProject for an account. Argo CD reads the account from there, and only if impersonation is on. */
export function projectFor(plan: ArgoPlan, account: string): KubeObject {
  const { argo, cluster } = plan;
  if (!argo.impersonation || argo.project !== "default" || cluster.argoDestination !== undefined) {
    const hint = argo.impersonation
      ? `Name the account under \`destinationServiceAccounts\` of the project ${argo.project}, and remove \`sync.serviceAccount\`.`
      : "Set `application.sync.impersonation.enabled` in argocd-cm, and confirm that with `argo.impersonation: true`.";
    throw new KubegraftError("not-expressible", `Argo CD would not apply as the ServiceAccount ${account}`, { hint });
  }
  const everywhere = { ...IN_CLUSTER, namespace: "*" };
  return {
    apiVersion: "argoproj.io/v1alpha1",
    kind: "AppProject",
    // The finalizer keeps the project until its Applications are gone, because their deletion needs the project.
    metadata: { name: PROJECT_PREFIX + account, namespace: argo.namespace, finalizers: [ARGO_FINALIZER] },
    spec: {
      sourceRepos: [argo.repo],
      destinations: [everywhere],
      clusterResourceWhitelist: [{ group: "*", kind: "*" }],
      destinationServiceAccounts: [{ ...everywhere, defaultServiceAccount: `${argo.namespace}:${account}` }],
    },
  };
}
