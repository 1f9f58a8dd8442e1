import type { Resource } from "../../src/api/resource.ts";
import { messageOf } from "../../src/base/errors.ts";
import type { KubeClient } from "../../src/kube/client.ts";
import { pathOf } from "../../src/kube/resources.ts";
import { customKinds, isCrd } from "../../src/objects/crds.ts";
import { describeObject, type Fields, type KubeObject } from "../../src/objects/object.ts";
import { until } from "./until.ts";

interface Served {
  readonly name: string;
  readonly kind: string;
  readonly namespaced: boolean;
}

/** Whether the object is a CRD or a Namespace, which must exist before other objects can be applied. */
export function isFoundation(object: KubeObject): boolean {
  return isCrd(object) || object.kind === "Namespace";
}

/** Applies as a GitOps engine would: server-side and strictly, with CRDs and Namespaces first. */
export async function applyObjects(client: KubeClient, objects: readonly KubeObject[]): Promise<void> {
  await Promise.all(objects.filter(isFoundation).map((object) => applyObject(client, object)));
  for (const object of objects) if (!isFoundation(object)) await applyObject(client, object);
  for (const { group, kind, servedVersions } of customKinds(objects))
    for (const version of servedVersions) await discover(client, `${group}/${version}`, kind);
}

/** Builds a cluster-scoped object of one of the runtime's kinds. */
export function objectOf({ apiVersion, kind }: Resource, name: string, spec: object): KubeObject {
  return { apiVersion, kind, metadata: { name }, spec: spec as Fields };
}

/** Applies one object, and returns it as the API server stored it. */
export async function applyObject(client: KubeClient, object: KubeObject, seconds?: number): Promise<KubeObject> {
  const { name, namespace = "default" } = object.metadata;
  const path = pathOf(await discover(client, object.apiVersion, object.kind, seconds), { name, namespace });
  const query = { fieldManager: "gitops", force: true, fieldValidation: "Strict" };
  return client
    .request<KubeObject>("PATCH", path, { query, body: object, contentType: "application/apply-patch+yaml" })
    .catch((cause) => {
      throw new Error(`${describeObject(object)} was refused: ${messageOf(cause)}`, { cause });
    });
}

/** Waits until the API server serves the kind, which for a custom kind means that its CRD is established. */
export async function discover(client: KubeClient, apiVersion: string, kind: string, seconds = 30): Promise<Resource> {
  const { name, namespaced } = await until(
    async () => {
      const path = apiVersion.includes("/") ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
      const { resources } = await client.request<{ resources: Served[] }>("GET", path);
      return resources.find((served) => served.kind === kind && !served.name.includes("/"));
    },
    { what: `the API server to serve ${kind} in ${apiVersion}`, seconds },
  );
  return { apiVersion, kind, plural: name, namespaced };
}
