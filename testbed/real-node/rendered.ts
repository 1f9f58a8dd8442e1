import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { KubeObject } from "../../src/objects/object.ts";
import { readDocuments } from "../../src/objects/read-yaml.ts";

/** Returns the objects of a repository's rendered packages, without the Flux objects that sync them. */
export function renderedObjects(repository: string): KubeObject[] {
  const folder = join(repository, "rendered/default/packages");
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(".yaml") && basename(path) !== "kustomization.yaml")
    .sort()
    .flatMap((path) => readDocuments(readFileSync(join(folder, path), "utf8"), path))
    .map(({ value }) => value as KubeObject);
}
