import { KubegraftError } from "../../base/errors.ts";
import { remember } from "../../base/parallel.ts";
import { missingNamespaces } from "../../gitops/namespaces.ts";
import { describeObject, identityOf, type KubeObject } from "../../objects/object.ts";
import type { Release } from "../../project/clusters.ts";
import type { Attempt } from "../attempt.ts";
import { fileNameOf } from "./file-names.ts";
import type { Finished } from "./object-files.ts";
import type { RenderedPackage } from "./rendered-package.ts";

type Written = ReadonlyMap<Release, Finished>;

/** Two owners would take turns at the object's labels, and either could prune it. The newcomer fails. */
export function checkOwners(attempt: Attempt, written: Written, untouched: readonly RenderedPackage[]): void {
  const owners = new Map<string, { name: string; release?: Release }>();
  for (const { name, outlines } of untouched) {
    for (const { object } of outlines) owners.set(identityOf(object), { name });
  }
  const refuse = (release: Release, object: KubeObject, other: string): void => {
    if (attempt.failures.has(release)) return;
    const message = `${describeObject(object)} belongs to both ${other} and ${release.name} in cluster ${release.cluster}`;
    const hint = "Drop it from one of them, with a value or a `dropObjects` step, and render both.";
    attempt.failures.set(release, new KubegraftError("two-owners", message, { hint }));
  };

  for (const [release, { files }] of written) {
    for (const { object } of files) {
      const other = owners.get(identityOf(object));
      if (other === undefined) owners.set(identityOf(object), { name: release.name, release });
      else if (other.release && hadObject(attempt, release, object)) refuse(other.release, object, release.name);
      else refuse(release, object, other.name);
    }
  }
}

function hadObject({ standing }: Attempt, release: Release, object: KubeObject): boolean {
  return standing.package(release.name).stages.has(fileNameOf(object, release.namespace));
}

/** Flux creates no namespace, so each one that is used and that no package ships is added to one package. */
export function namespacesToCreate(
  attempt: Attempt,
  written: Written,
  untouched: readonly RenderedPackage[],
): Map<string, KubeObject[]> {
  const namespaceNamed = (name: string): KubeObject => {
    const labels = Object.assign(
      {},
      ...attempt.cluster.releases.filter(({ namespace }) => namespace === name).map((each) => each.namespaceLabels),
    );
    return {
      apiVersion: "v1",
      kind: "Namespace",
      metadata: Object.keys(labels).length > 0 ? { name, labels } : { name },
    };
  };
  const users = [...written].map(([release, { files }]) => ({
    name: release.name,
    namespace: release.namespace,
    objects: files.map(({ object }) => object),
    created: (name: string) => hadObject(attempt, release, namespaceNamed(name)),
  }));
  const others = untouched.flatMap(({ outlines }) => outlines.map(({ object }) => object));
  const created = new Map<string, KubeObject[]>();
  for (const [name, owner] of missingNamespaces(attempt.scope.project.config, users, others))
    remember(created, owner, () => []).push(namespaceNamed(name));
  return created;
}
