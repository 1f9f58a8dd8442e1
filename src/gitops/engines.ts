import { posix } from "node:path";
import { isEncrypted, type KubeObject } from "../objects/object.ts";
import type { Cluster } from "../project/clusters.ts";
import type { Config } from "../project/config-schema.ts";
import { renderedFolder } from "../project/layout.ts";
import { type SyncGraph, wavesOf } from "./graph.ts";
import { idleClaims } from "./needs.ts";
import { stageOf, type Unit } from "./units.ts";

function pathOf(config: Config, cluster: Cluster, unit: Unit): string {
  return posix.join(config.repoPath, renderedFolder(cluster.name, unit.package), unit.part);
}

export function fluxKustomizations(config: Config, cluster: Cluster, graph: SyncGraph): KubeObject[] {
  return graph.units.map((unit) => {
    const dependsOn = [...(graph.edges.get(unit.name) ?? [])].sort().map((name) => ({ name }));
    const anyClaimIsReady = [{ apiVersion: "v1", kind: "PersistentVolumeClaim", current: "true" }];
    return {
      apiVersion: "kustomize.toolkit.fluxcd.io/v1",
      kind: "Kustomization",
      metadata: { name: unit.name, namespace: config.flux.namespace },
      spec: {
        sourceRef: { kind: config.flux.sourceKind, name: config.flux.source },
        path: `./${pathOf(config, cluster, unit)}`,
        dependsOn: dependsOn.length > 0 ? dependsOn : undefined,
        prune: unit.part !== "crds",
        wait: true,
        healthCheckExprs: idleClaims(unit.objects).length > 0 ? anyClaimIsReady : undefined,
        interval: "10m",
        retryInterval: "1m",
        timeout: ["pre", "post"].includes(stageOf(unit.part)) ? "10m" : "5m",
        decryption: unit.objects.some(isEncrypted)
          ? { provider: "sops", secretRef: { name: config.sops.secret } }
          : undefined,
      },
    };
  });
}

export function argoApplications(config: Config, cluster: Cluster, graph: SyncGraph): KubeObject[] {
  const { argo } = config;
  if (argo === undefined) return [];
  const waves = wavesOf(graph.edges);
  // One Argo CD may hold the Applications of several clusters, so those of a named destination carry their cluster.
  const suffix = cluster.argoDestination === undefined ? "" : `.${cluster.name}`;
  return graph.units.map((unit) => ({
    apiVersion: "argoproj.io/v1alpha1",
    kind: "Application",
    metadata: {
      name: unit.name + suffix,
      namespace: argo.namespace,
      annotations: { "argocd.argoproj.io/sync-wave": String(waves.get(unit.name)) },
      finalizers: unit.part === "crds" ? undefined : ["resources-finalizer.argocd.argoproj.io"],
    },
    spec: {
      project: argo.project,
      source: {
        repoURL: argo.repo,
        targetRevision: argo.revision,
        path: pathOf(config, cluster, unit),
        plugin: unit.objects.some(isEncrypted) ? { name: argo.plugin } : undefined,
      },
      destination:
        cluster.argoDestination === undefined
          ? { server: "https://kubernetes.default.svc" }
          : { name: cluster.argoDestination },
      syncPolicy: {
        automated: { prune: unit.part !== "crds", selfHeal: true },
        // Otherwise every sync would replace, and so run again, each Job of the unit.
        syncOptions: ["ApplyOutOfSyncOnly=true"],
        // Waves order only the first install. After that, units take a commit each on its own.
        retry: { limit: 10, backoff: { duration: "10s", factor: 2, maxDuration: "5m" } },
      },
    },
  }));
}
