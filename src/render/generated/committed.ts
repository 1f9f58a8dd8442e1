import { identityOf } from "../../objects/object.ts";
import { fileNameOf } from "../file-names.ts";
import type { PackageJob } from "../model.ts";
import type { TrackedObject } from "./fields.ts";
import { migrateRecords } from "./migrate.ts";

/** The objects of the previous render from which the `fresh` ones may take their generated values. */
export function committedFor(job: PackageJob, fresh: readonly TrackedObject[]): TrackedObject[] {
  return job.generated === "regenerate" ? [] : migrateRecords(previousObjects(job, fresh), fresh);
}

function previousObjects(
  { release, previous, undeclared }: PackageJob,
  fresh: readonly TrackedObject[],
): TrackedObject[] {
  const generating = fresh.filter(({ generated }) => generated.length > 0);
  const files = new Set(generating.map(({ object }) => fileNameOf(object, release.namespace)));
  if (previous.exists || files.size === 0) return previous.withRecords(files);
  // A package that was renamed finds its values under its old name.
  const identities = new Set(fresh.map(({ object }) => identityOf(object)));
  return undeclared.flatMap((each) => each.withRecords()).filter(({ object }) => identities.has(identityOf(object)));
}
