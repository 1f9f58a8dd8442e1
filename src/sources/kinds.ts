import type { SourceSpec } from "../project/config/upstream.ts";
import { archiveSource } from "./archive.ts";
import { gitSource } from "./git.ts";
import { helmSource } from "./helm.ts";
import { localSource } from "./local.ts";
import { ociSource } from "./oci.ts";
import type { Source } from "./source.ts";
import { urlSource } from "./url.ts";

export function sourceOf(spec: SourceSpec): Source {
  if ("helm" in spec) return helmSource(spec);
  if ("oci" in spec) return ociSource(spec);
  if ("git" in spec) return gitSource(spec);
  if ("archive" in spec) return archiveSource(spec);
  if ("url" in spec) return urlSource(spec);
  return localSource(spec);
}

/** The same source, set to a version that `listVersions` gave. */
export function atVersion(spec: SourceSpec, version: string): SourceSpec {
  if ("local" in spec) return spec;
  if ("git" in spec) return { ...spec, ref: undefined, version: version.slice(spec.tagPrefix?.length) };
  return "oci" in spec ? { ...spec, digest: undefined, version } : { ...spec, version };
}
