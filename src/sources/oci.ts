import { KubegraftError, UsageError } from "../base/errors.ts";
import { sha256 } from "../base/tree.ts";
import type { SourceOf } from "../project/config/upstream.ts";
import { publicUrl } from "../system/http/url.ts";
import { withoutTrailingSlash } from "./addresses.ts";
import { readChartFile, unpackChart } from "./chart.ts";
import { connect, type OciRepository, splitReference, tagOf } from "./oci-registry.ts";
import type { ResolvedVersion, Source } from "./source.ts";
import { admits, chooseVersion, isExact, summarize, validateVersion } from "./versions.ts";

type PulledChart = Awaited<ReturnType<OciRepository["pullChart"]>> & { readonly version?: string | undefined };

export function ociSource(spec: SourceOf<"oci">): Source {
  validate(spec);
  const { digest, plainHttp } = spec;
  const wanted = spec.version && versionOf(spec.version);
  const origin = withoutTrailingSlash(publicUrl(spec.oci));

  async function pull(repository: OciRepository, locked: ResolvedVersion | undefined): Promise<PulledChart> {
    if (digest !== undefined) return repository.pullChart(digest);
    const at = async (version: string | undefined, reference = tagOf(version ?? "")): Promise<PulledChart> => ({
      ...(await repository.pullChart(reference)),
      version,
    });
    // A registry may delete a manifest once its tag is pushed again, so the tag is the fallback. The caller still
    // checks the files against the locked digest.
    if (locked) return (await unlessMissing(at(locked.version, locked.manifest))) ?? at(locked.version);
    // An exact version is tried directly, because some registries let anyone pull but not list tags.
    const exact = wanted !== undefined && isExact(wanted) ? await unlessMissing(at(wanted)) : undefined;
    return exact ?? at(chooseVersion(wanted, (await repository.tags()).map(versionOf), origin));
  }

  return {
    identity: { origin },
    admits: (locked) => admits(wanted, locked.version) && (digest === undefined || digest === locked.manifest),

    async fetch(locked, context) {
      const { data, manifest, version: tagged } = await pull(await connect(spec.oci, plainHttp, context), locked);
      const files = await unpackChart(data, origin);
      const version = tagged ?? readChartFile(files.tree, "Chart.yaml")?.version;
      if (wanted !== undefined && !admits(wanted, version)) {
        throw new KubegraftError("no-version", `${origin}@${manifest} is version ${version}, not ${wanted}`, {
          hint: "Correct `digest` or `version`, or keep only one of them.",
        });
      }
      return { ...files, resolved: { version, manifest, archive: sha256(data) }, moves: digest ? "freely" : "never" };
    },

    async versions(context) {
      const tags = await (await connect(spec.oci, plainHttp, context)).tags();
      const summary = summarize(wanted, tags.map(versionOf));
      return digest === undefined ? summary : { newest: summary.newest };
    },
  };
}

/** Undoes `tagOf` for a tag that looks like a version. */
function versionOf(tag: string): string {
  return /^v?\d+\.\d/.test(tag) ? tag.replaceAll("_", "+") : tag;
}

function unlessMissing<T>(pending: Promise<T>): Promise<T | undefined> {
  return pending.catch((error: unknown) => {
    if (error instanceof KubegraftError && error.code === "not-found") return undefined;
    throw error;
  });
}

function validate({ oci, version }: SourceOf<"oci">): void {
  validateVersion(version, { anyName: true });
  if (splitReference(oci).reference !== undefined) {
    throw new UsageError("bad-source", `${publicUrl(oci)} has a tag or digest in it`, {
      hint: "Move that to `version` or `digest`.",
    });
  }
  if (!/^oci:\/\/[^/]+(\/\w[\w.-]*)+\/?$/.test(oci) || !URL.canParse(oci.replace("oci", "https")))
    throw new UsageError("bad-source", `\`oci\` must be oci://HOST/PATH/CHART, not ${JSON.stringify(publicUrl(oci))}`);
}
