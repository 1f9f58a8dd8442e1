import type { V1Ingress, V1PersistentVolume, V1PersistentVolumeClaim } from "@kubernetes/client-node";
import type { Resource, Stored } from "../../../src/api/resource.ts";
import type { KubeClient } from "../../../src/kube/client.ts";
import {
  type Json,
  PODS,
  type Pod,
  pathOf,
  SECRETS,
  SERVICES,
  type Secret,
  type Service,
} from "../../../src/kube/resources.ts";
import { type Fields, isFields } from "../../../src/objects/object.ts";
import type { Cluster } from "../../cluster/cluster.ts";
import { Mirror } from "./mirror.ts";

type Builtin<T> = Omit<Json<T>, keyof Stored> & Stored;
export type Loose = Stored & { spec?: Fields; status?: Fields; webhooks?: Fields[] };

/** A stand-in reads the cluster's state and starts the needed writes. The next sweep retries a failed write. */
export type StandIn = (world: World) => Promise<unknown>[];

const CONTENT_TYPES = { merge: "application/merge-patch+json", json: "application/json-patch+json" };

/** The stand-ins read the cluster from these copies, and write to it under field managers of their own. */
export class World {
  readonly pods: Mirror<Pod>;
  readonly secrets: Mirror<Secret>;
  readonly services: Mirror<Service>;
  readonly ingresses: Mirror<Builtin<V1Ingress>>;
  readonly claims: Mirror<Builtin<V1PersistentVolumeClaim>>;
  readonly volumes: Mirror<Builtin<V1PersistentVolume>>;
  readonly storageClasses: Mirror<Stored & { reclaimPolicy?: string }>;
  readonly certificates: Mirror<Loose>;
  readonly issuers: readonly Mirror<Loose>[];
  /** The objects of these kinds name a Service that the API server calls. */
  readonly callers: readonly Mirror<Loose>[];
  readonly #client: KubeClient;
  readonly #strict: boolean;

  constructor(cluster: Cluster, strict: boolean) {
    const mirror = <T extends Stored>(
      apiVersion: string,
      kind: string,
      namespaced: boolean,
      trim?: (object: T) => T,
    ) => {
      const plural = `${kind.toLowerCase()}${kind.endsWith("s") ? "es" : "s"}`;
      return new Mirror<T>(cluster, { apiVersion, kind, plural, namespaced }, trim);
    };
    this.#client = cluster.client;
    this.#strict = strict;
    this.pods = new Mirror(cluster, PODS);
    this.secrets = new Mirror(cluster, SECRETS);
    this.services = new Mirror(cluster, SERVICES);
    this.ingresses = mirror("networking.k8s.io/v1", "Ingress", true);
    this.claims = mirror("v1", "PersistentVolumeClaim", true);
    this.volumes = mirror("v1", "PersistentVolume", false);
    this.storageClasses = mirror("storage.k8s.io/v1", "StorageClass", false);
    this.certificates = mirror("cert-manager.io/v1", "Certificate", true);
    this.issuers = [mirror("cert-manager.io/v1", "Issuer", true), mirror("cert-manager.io/v1", "ClusterIssuer", false)];
    this.callers = [
      mirror("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", false),
      mirror("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", false),
      mirror("apiregistration.k8s.io/v1", "APIService", false),
      mirror("apiextensions.k8s.io/v1", "CustomResourceDefinition", false, withoutSchemas),
    ];
  }

  readyPods(namespace?: string): Pod[] {
    return this.pods
      .list(namespace)
      .filter(({ status }) => status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True"));
  }

  /** Whether calls to the Service succeed. In strict mode, the Service must select a ready pod. */
  answers({ metadata, spec }: Service): boolean {
    const selector = Object.entries(spec?.selector ?? {});
    const selects = (pod: Pod): boolean => selector.every(([key, value]) => pod.metadata.labels?.[key] === value);
    return !this.#strict || (selector.length > 0 && this.readyPods(metadata.namespace).some(selects));
  }

  create(
    manager: string,
    resource: Resource,
    object: { metadata: { namespace?: string | undefined } },
  ): Promise<unknown> {
    const { apiVersion, kind } = resource;
    return this.#client.request("POST", pathOf(resource, { namespace: object.metadata.namespace }), {
      query: { fieldManager: manager },
      body: { apiVersion, kind, ...object },
    });
  }

  /** A list is sent as a JSON patch, and anything else as a merge patch. */
  patch(manager: string, resource: Resource, { metadata }: Stored, body: object, part?: "status"): Promise<unknown> {
    return this.#client.request("PATCH", pathOf(resource, metadata, part), {
      query: { fieldManager: manager },
      body,
      contentType: CONTENT_TYPES[Array.isArray(body) ? "json" : "merge"],
    });
  }

  delete(resource: Resource, { metadata }: Stored): Promise<void> {
    return this.#client.delete(resource, metadata);
  }
}

function withoutSchemas(crd: Loose): Loose {
  return { ...crd, spec: isFields(crd.spec) ? { conversion: crd.spec.conversion } : {} };
}
