import { setTimeout as sleep } from "node:timers/promises";
import { limiter } from "../../base/parallel.ts";
import { builtinPlural, builtinScope } from "../../objects/builtin.ts";
import { type CustomKind, customKinds, isCrd } from "../../objects/crds.ts";
import { groupKindOf, groupOf, type KubeObject, listAt, textAt, type Value } from "../../objects/object.ts";
import { writeYaml } from "../../objects/write-yaml.ts";
import type { ControlPlane } from "../../system/control-plane/control-plane.ts";
import { type Refusal, refusalOf } from "./refusal.ts";
import { type Submission, submissionsFor } from "./submissions.ts";

const REQUESTS_AT_ONCE = 8;
const ESTABLISH_SECONDS = 60;
const POLL_MS = 100;

/** Flux applies a unit in three batches, and waits after each. Returns the object's batch. */
function batchOf(object: KubeObject): number {
  if (isCrd(object) || ["Namespace", "ClusterRole.rbac.authorization.k8s.io"].includes(groupKindOf(object))) return 0;
  return object.kind.endsWith("Class") ? 1 : 2;
}

/** Applies objects as Flux does, and notes which ones the server refuses. */
export class Applier {
  readonly refusals = new Map<KubeObject, Refusal>();
  private readonly established = new Map<string, CustomKind>();
  private readonly gate = limiter(REQUESTS_AT_ONCE);

  constructor(private readonly plane: ControlPlane) {}

  async sync(objects: readonly KubeObject[]): Promise<void> {
    for (const index of [0, 1, 2]) {
      const batch = objects.filter((object) => batchOf(object) === index);
      await this.each(batch, (object) => this.apply(object));
      const crds = batch.filter((object) => isCrd(object) && !this.refusals.has(object));
      await this.each(crds, (crd) => this.untilEstablished(crd));
    }
  }

  private async each(
    objects: readonly KubeObject[],
    step: (object: KubeObject) => Promise<Refusal | undefined>,
  ): Promise<void> {
    const results = await Promise.all(objects.map((object) => this.gate(() => step(object))));
    for (const [index, refusal] of results.entries())
      if (refusal) this.refusals.set(objects[index] as KubeObject, refusal);
  }

  private async apply(object: KubeObject): Promise<Refusal | undefined> {
    const path = this.pathOf(object);
    if (typeof path !== "string") return path;
    for (const submission of submissionsFor(object)) {
      let refusal = await this.submit(path, submission);
      // The server starts to serve a kind a moment after it reports the CRD as established.
      for (let tries = 0; refusal?.unknown === "kind" && this.isServed(object) && tries < 100; tries++) {
        await sleep(POLL_MS);
        refusal = await this.submit(path, submission);
      }
      if (refusal) return refusal;
    }
    return undefined;
  }

  private async submit(path: string, { object, dryRun }: Submission): Promise<Refusal | undefined> {
    const query = `fieldManager=kubegraft&force=true&fieldValidation=Strict${dryRun ? "&dryRun=All" : ""}`;
    const options = { body: bodyOf(object), contentType: "application/apply-patch+yaml" };
    const response = await this.plane.request("PATCH", `${path}?${query}`, options);
    return response.status < 300 ? undefined : refusalOf(object, response);
  }

  private async untilEstablished(crd: KubeObject): Promise<Refusal | undefined> {
    const deadline = Date.now() + ESTABLISH_SECONDS * 1000;
    while (Date.now() < deadline) {
      const { body } = await this.plane.request("GET", this.pathOf(crd) as string);
      const condition = (type: string, status: string): Value | undefined =>
        listAt(body as Value, "status", "conditions").find(
          (each) => textAt(each, "type") === type && textAt(each, "status") === status,
        );
      const clash = condition("NamesAccepted", "False");
      if (clash) return { reason: textAt(clash, "message") ?? "its names are taken", field: ["spec", "names"] };
      if (condition("Established", "True")) {
        for (const kind of customKinds([crd])) this.established.set(kind.groupKind, kind);
        return undefined;
      }
      await sleep(POLL_MS);
    }
    return { reason: `it was not established in ${ESTABLISH_SECONDS} s` };
  }

  private isServed(object: KubeObject): boolean {
    const kind = this.established.get(groupKindOf(object));
    return kind?.servedVersions.some((version) => object.apiVersion === `${kind.group}/${version}`) ?? false;
  }

  /** Builds an object's API path without discovery, which would cost a request for each API group. */
  private pathOf(object: KubeObject): string | Refusal {
    const { apiVersion, metadata } = object;
    const groupKind = groupKindOf(object);
    const custom = this.established.get(groupKind);
    const plural = builtinPlural(groupKind) ?? custom?.plural;
    if (plural === undefined) return refusalOf(object, { status: 404, body: "" });
    const namespaced = (builtinScope(groupKind) ?? custom?.scope) === "Namespaced";
    if (namespaced && !metadata.namespace)
      return { reason: "it has no namespace, and Flux gives none", field: ["metadata"] };
    const steps = [
      groupOf(apiVersion) === "" ? "api" : "apis",
      ...apiVersion.split("/"),
      ...(namespaced ? ["namespaces", metadata.namespace ?? ""] : []),
      plural,
      metadata.name,
    ];
    return `/${steps.map(encodeURIComponent).join("/")}`;
  }
}

/** Writes JSON, as Flux does, since YAML could push a large CRD over the size limit. Only a `bigint` forces YAML. */
function bodyOf(object: KubeObject): string {
  try {
    return JSON.stringify(object);
  } catch {
    return writeYaml(object);
  }
}
