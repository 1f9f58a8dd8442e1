import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { KubeObject } from "../../src/objects/object.ts";
import { readDocuments } from "../../src/objects/read-yaml.ts";

export function readCrds(folder: string, files: readonly string[]): KubeObject[] {
  return files
    .flatMap((file) => readDocuments(readFileSync(join(folder, file), "utf8"), file))
    .map(({ value }) => value as KubeObject);
}

/** Returns a CRD that accepts any fields, for a kind that a controller watches and no test uses. */
export function schemalessCrd(group: string, kind: string, plural: string): KubeObject {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    // The API server asks for this annotation in a group under k8s.io.
    metadata: { name: `${plural}.${group}`, annotations: { "api-approved.kubernetes.io": "unapproved, for tests" } },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, plural },
      versions: [{ name: "v1", served: true, storage: true, schema, subresources: { status: {} } }],
    },
  };
}
