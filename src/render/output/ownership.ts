import { KubegraftError } from "../../base/errors.ts";
import { remember } from "../../base/parallel.ts";
import { missingNamespaces } from "../../gitops/namespaces.ts";
import { describeObject, identityOf, type KubeObject } from "../../objects/object.ts";
import { fileNameOf } from "../file-names.ts";
import type { Failure, Finished, PackageJob, Pass } from "../model.ts";
import type { RenderedPackage } from "./rendered-package.ts";

/** Two packages with one object would overwrite each other, and either could prune it. The newer owner fails. */
export function ownerConflicts(
  finished: ReadonlyMap<PackageJob, Finished>,
  unwritten: readonly RenderedPackage[],
): Failure[] {
  const owners = new Map<string, { name: string; job?: PackageJob }>();
  for (const { name, outlines } of unwritten) {
    for (const { object } of outlines) owners.set(identityOf(object), { name });
  }
  const errors = new Map<PackageJob, KubegraftError>();
  const refuse = (job: PackageJob, object: KubeObject, other: string): void => {
    const message = `${describeObject(object)} belongs to both ${other} and ${job.release.name} in cluster ${job.release.cluster}`;
    const hint = "Drop it from one of them, with a value or a `dropObjects` step, and render both.";
    remember(errors, job, () => new KubegraftError("two-owners", message, { hint }));
  };

  for (const [job, { files }] of finished) {
    for (const { object } of files) {
      const other = owners.get(identityOf(object));
      if (other === undefined) owners.set(identityOf(object), { name: job.release.name, job });
      else if (other.job && hadObject(job, object)) refuse(other.job, object, job.release.name);
      else refuse(job, object, other.name);
    }
  }
  return [...errors].map(([job, error]) => ({ job, error }));
}

/** Flux creates no namespace, so each one that is used and that no package ships is added to one package. */
export function namespacesToCreate(
  { project, cluster }: Pass,
  finished: ReadonlyMap<PackageJob, Finished>,
  unwritten: readonly RenderedPackage[],
): Map<string, KubeObject[]> {
  const namespaceNamed = (name: string): KubeObject => {
    const residents = cluster.releases.filter(({ namespace }) => namespace === name);
    const labels = Object.assign({}, ...residents.map(({ namespaceLabels }) => namespaceLabels));
    const metadata = Object.keys(labels).length > 0 ? { name, labels } : { name };
    return { apiVersion: "v1", kind: "Namespace", metadata };
  };
  const users = [...finished].map(([job, { files }]) => ({
    name: job.release.name,
    namespace: job.release.namespace,
    objects: files.map(({ object }) => object),
    created: (name: string) => hadObject(job, namespaceNamed(name)),
  }));
  const others = unwritten.flatMap(({ outlines }) => outlines.map(({ object }) => object));
  const created = new Map<string, KubeObject[]>();
  for (const [name, owner] of missingNamespaces(project.config, users, others))
    remember(created, owner, () => []).push(namespaceNamed(name));
  return created;
}

function hadObject({ previous, release }: PackageJob, object: KubeObject): boolean {
  return previous.phases.has(fileNameOf(object, release.namespace));
}
