// The list of source kinds. To add a kind:
// 1. Add the schema of its settings to `sourceSchemas` in project/config/upstream.ts, under the key that names it.
// 2. Write a function from those settings to a `Source` (source.ts). archive.ts is a short example.
// 3. Add a line to `sourceOf`, and to `atVersion` unless setting `version` is enough to select a version.
// 4. Add its flags to cli/add.ts, and its row to docs/sources.md.
import type { SourceSpec } from "../project/config/upstream.ts";
import { configuredPath } from "./addresses.ts";
import { archiveSource } from "./archive.ts";
import { gitSource } from "./git.ts";
import { helmSource } from "./helm.ts";
import { localSource } from "./local.ts";
import { ociSource } from "./oci.ts";
import type { Source } from "./source.ts";
import { urlSource } from "./url.ts";

/** Creates the source for `spec`. Each kind throws a `UsageError` for bad settings here, and does no I/O yet. */
export function sourceOf(spec: SourceSpec): Source {
  if ("helm" in spec) return helmSource(spec);
  if ("oci" in spec) return ociSource(spec);
  if ("git" in spec) return gitSource(spec);
  if ("archive" in spec) return archiveSource(spec);
  if ("url" in spec) return urlSource(spec);
  return localSource(spec);
}

/** Returns the settings changed to select exactly `version`, which comes from `Source.versions`. */
export function atVersion(spec: SourceSpec, version: string): SourceSpec {
  if ("local" in spec) return spec;
  if ("git" in spec) return { ...spec, ref: undefined, version: version.slice(spec.tagPrefix?.length) };
  return "oci" in spec ? { ...spec, digest: undefined, version } : { ...spec, version };
}

/** Throws a `UsageError` for settings that cannot work. Does no I/O. */
export function validateSource(spec: SourceSpec): void {
  configuredPath("into", spec.into);
  sourceOf(spec);
}
