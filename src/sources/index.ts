// Sources fetch a package's upstream files and pin them for the lock. Start with source.ts and kinds.ts.
import type { SourceSpec } from "../project/config/upstream.ts";
import { configuredPath } from "./addresses.ts";
import { sourceOf } from "./kinds.ts";
import type { AvailableVersions, SourceContext } from "./source.ts";

export { fetchSources } from "./fetch.ts";
export { atVersion } from "./kinds.ts";
export { withoutDropped } from "./pinning.ts";
export type { FetchOptions, SourceContext } from "./source.ts";

/** Throws a `UsageError` for settings that cannot work. Does no I/O. */
export function validateSource(spec: SourceSpec): void {
  configuredPath("into", spec.into);
  sourceOf(spec);
}

/** Returns the newest allowed version and the newest of all, or `{}` for a source without versions. */
export async function listVersions(spec: SourceSpec, context: SourceContext): Promise<AvailableVersions> {
  return sourceOf(spec).versions(context);
}
