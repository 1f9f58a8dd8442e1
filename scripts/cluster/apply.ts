import { describeObject, type KubeObject, listAt, textAt } from "../../src/objects/object.ts";
import type { ControlPlane } from "../../src/project/control-plane.ts";
import { until } from "./until.ts";

interface Served {
  readonly name: string;
  readonly kind: string;
  readonly namespaced: boolean;
}

const FIRST = ["CustomResourceDefinition", "Namespace"];

/** Applies as a GitOps engine would: server-side and strictly, with CRDs and Namespaces first. */
export async function applyObjects(plane: ControlPlane, objects: readonly KubeObject[]): Promise<void> {
  const first = objects.filter(({ kind }) => FIRST.includes(kind));
  await Promise.all(first.map((object) => apply(plane, object)));
  for (const object of objects) if (!first.includes(object)) await apply(plane, object);
  for (const crd of first.filter(({ kind }) => kind !== "Namespace")) {
    for (const version of listAt(crd, "spec", "versions").filter(
      (version) => (version as { served?: boolean }).served,
    )) {
      const apiVersion = `${textAt(crd, "spec", "group")}/${textAt(version, "name")}`;
      await discover(plane, apiVersion, textAt(crd, "spec", "names", "kind") ?? "");
    }
  }
}

async function apply(plane: ControlPlane, object: KubeObject): Promise<void> {
  const { apiVersion, kind, metadata } = object;
  const served = await discover(plane, apiVersion, kind);
  const scope = served.namespaced ? `/namespaces/${metadata.namespace ?? "default"}` : "";
  const path = `${groupPath(apiVersion)}${scope}/${served.name}/${encodeURIComponent(metadata.name)}`;
  const { status, body } = await plane.request(
    "PATCH",
    `${path}?fieldManager=gitops&force=true&fieldValidation=Strict`,
    {
      body: object,
      contentType: "application/apply-patch+yaml",
    },
  );
  if (status >= 300)
    throw new Error(`${describeObject(object)} was refused: ${(body as { message?: string }).message}`);
}

/** A kind is listed once its CRD is established. */
function discover(plane: ControlPlane, apiVersion: string, kind: string): Promise<Served> {
  return until(
    async () => {
      const { body } = await plane.request("GET", groupPath(apiVersion));
      return (body as { resources?: Served[] }).resources?.find(
        (served) => served.kind === kind && !served.name.includes("/"),
      );
    },
    { what: `the API server to serve ${kind} in ${apiVersion}`, seconds: 30 },
  );
}

function groupPath(apiVersion: string): string {
  return apiVersion.includes("/") ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
}
