import type { SourceSpec } from "../project/config/upstream.ts";
import { configuredPath } from "./addresses.ts";
import { sourceOf } from "./kinds.ts";
import type { SourceContext, Versions } from "./source.ts";

export { fetchSources } from "./fetch.ts";
export { isDroppedFile } from "./pinning.ts";
export type { FetchOptions, SourceContext, Versions } from "./source.ts";

/** Throws a `UsageError` for settings that cannot work. Does no I/O. */
export function validateSource(spec: SourceSpec): void {
  configuredPath("into", spec.into);
  sourceOf(spec);
}

/** The newest version that a source allows, and the newest of all. Empty where it has no versions. */
export async function listVersions(spec: SourceSpec, context: SourceContext): Promise<Versions> {
  return sourceOf(spec).versions(context);
}

/** The same source, set to a version that `listVersions` gave. */
export function atVersion(spec: SourceSpec, version: string): SourceSpec {
  if ("local" in spec) return spec;
  if ("git" in spec) return { ...spec, ref: undefined, version: version.slice(spec.tagPrefix?.length) };
  return "oci" in spec ? { ...spec, digest: undefined, version } : { ...spec, version };
}
