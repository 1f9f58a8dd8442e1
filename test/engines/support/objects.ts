import { json } from "node:stream/consumers";
import type { Resource } from "../../../src/api/resource.ts";
import { ignoring } from "../../../src/kube/api-error.ts";
import { Connection } from "../../../src/kube/connection.ts";
import { pathOf } from "../../../src/kube/resources.ts";
import { describeObject, groupOf, isFields, type KubeObject } from "../../../src/objects/object.ts";
import { discover } from "../../../testbed/cluster/apply.ts";
import type { Cluster } from "../../../testbed/cluster/cluster.ts";

// biome-ignore lint/suspicious/noExplicitAny: tests reach into any field
export type Live = any;

const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
const MERGE = "application/merge-patch+json";
const DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/** These resources change by themselves, or belong to an engine. */
export const isBookkeeping = (group: string, plural: string) =>
  ["events", "leases", "endpoints", "endpointslices", "componentstatuses", "ipaddresses"].includes(plural) ||
  /^(kustomize\.toolkit\.fluxcd\.io|source\.toolkit\.fluxcd\.io|authorization\.k8s\.io)$/.test(group) ||
  (group === "argoproj.io" && ["applications", "appprojects"].includes(plural));

/** Reads and writes a cluster as a person with kubectl would. A kind is `Deployment`, or `Issuer.cert-manager.io`. */
export abstract class LiveObjects {
  abstract readonly cluster: Cluster;
  #served: Resource[] = [];

  async get(kind: string, name: string, namespace?: string): Promise<Live> {
    const resource = await this.#find(kind);
    if (resource?.namespaced && !namespace) throw new Error(`${kind} ${name} needs a namespace`);
    return resource && this.cluster.client.get(resource, { name, namespace });
  }

  async exists(kind: string, name: string, namespace?: string) {
    return (await this.get(kind, name, namespace)) !== undefined;
  }

  async list(kind: string, namespace?: string, labelSelector?: string): Promise<Live[]> {
    const resource = await this.#find(kind);
    return (resource && (await this.#list(resource, namespace, labelSelector))) ?? [];
  }

  /** Applies on the client's side, as `kubectl apply` does. A list is replaced whole, as in a custom resource. */
  async apply(...objects: object[]) {
    const { client } = this.cluster;
    const query = { fieldManager: "kubectl-client-side-apply", fieldValidation: "Strict" };
    for (const object of objects as KubeObject[]) {
      const resource = await discover(client, object.apiVersion, object.kind);
      const { name, namespace = "default" } = object.metadata;
      const annotations = { ...(object.metadata.annotations as object), [LAST_APPLIED]: JSON.stringify(object) };
      const body = { ...object, metadata: { ...object.metadata, annotations } };
      const live = await client.get(resource, { name, namespace });
      if (live) {
        const patch = withRemovals(JSON.parse(live.metadata.annotations?.[LAST_APPLIED] ?? "{}"), body);
        await client.request("PATCH", pathOf(resource, live.metadata), { query, body: patch, contentType: MERGE });
      } else await client.request("POST", pathOf(resource, { namespace }), { query, body });
    }
  }

  async patch(kind: string, name: string, namespace: string | undefined, body: object, fieldManager = "kubectl-patch") {
    const path = await this.#path(kind, name, namespace);
    return this.cluster.client.request<Live>("PATCH", path, { query: { fieldManager }, body, contentType: MERGE });
  }

  /** Returns at once, while finalizers may still hold the object. */
  async delete(kind: string, name: string, namespace?: string, propagationPolicy = "Background") {
    const path = await this.#path(kind, name, namespace);
    await this.cluster.client.request("DELETE", path, { body: { propagationPolicy } });
  }

  /** Returns a Namespace with all that is in it, or the whole cluster, without bookkeeping. */
  async objects(namespace?: string): Promise<Live[]> {
    const resources = (await this.#discover()).filter(
      ({ apiVersion, plural, namespaced }) => !isBookkeeping(groupOf(apiVersion), plural) && (namespaced || !namespace),
    );
    const lists = await Promise.all(resources.map((resource) => this.#list(resource, namespace)));
    return [namespace && (await this.get("Namespace", namespace)), ...lists.flat()].filter(Boolean);
  }

  uids = (namespace?: string) => this.#byObject("uid", namespace);
  versions = (namespace?: string) => this.#byObject("resourceVersion", namespace);

  async #byObject(field: string, namespace?: string): Promise<Record<string, string>> {
    const objects = await this.objects(namespace);
    return Object.fromEntries(objects.map((object) => [describeObject(object), object.metadata[field]]));
  }

  #list(resource: Resource, namespace?: string, labelSelector?: string) {
    return this.cluster.client.list(resource, { namespace, labelSelector }).catch(ignoring("NotFound"));
  }

  async #path(kind: string, name: string, namespace?: string) {
    const resource = await this.#find(kind);
    if (!resource) throw new Error(`the API server does not serve ${kind}`);
    return pathOf(resource, { name, namespace });
  }

  async #find(kind: string) {
    const matches = (resource: Resource) =>
      [resource.kind, `${resource.kind}.${groupOf(resource.apiVersion)}`].includes(kind);
    return this.#served.find(matches) ?? (await this.#discover()).find(matches);
  }

  /** Returns each kind that can be listed, in its preferred version. */
  async #discover() {
    const answers = await Promise.all(["/api", "/apis"].map((path) => this.#readDiscovery(path)));
    const served = new Map<string, Resource>();
    for (const { metadata, versions } of answers.flatMap(({ items }) => items))
      for (const { version, resources = [] } of versions)
        for (const { resource: plural, responseKind, scope, verbs } of resources) {
          const key = `${plural}.${metadata.name}`;
          if (served.has(key) || !verbs.includes("list")) continue;
          const apiVersion = metadata.name ? `${metadata.name}/${version}` : version;
          served.set(key, { apiVersion, kind: responseKind.kind, plural, namespaced: scope === "Namespaced" });
        }
    this.#served = [...served.values()];
    return this.#served;
  }

  async #readDiscovery(path: string): Promise<Live> {
    const connection = new Connection({ kubeconfig: this.cluster.kubeconfig });
    const { signal } = this.cluster;
    return json(await connection.send({ method: "GET", path, headers: { accept: DISCOVERY }, signal }));
  }
}

/** Returns the merge patch that sets `next`, and removes what only `last` had. */
function withRemovals(last: Live, next: Live): Live {
  if (!isFields(last) || !isFields(next)) return next;
  const keys = Object.keys({ ...last, ...next });
  return Object.fromEntries(keys.map((key) => [key, withRemovals(last[key], next[key]) ?? null]));
}
