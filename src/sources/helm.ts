import { KubegraftError } from "../base/errors.ts";
import { didYouMean } from "../base/text.ts";
import { sha256 } from "../base/tree.ts";
import type { SourceOf } from "../project/config/upstream.ts";
import type { HttpOptions } from "../system/http/request.ts";
import { parseUrl, publicUrl } from "../system/http/url.ts";
import { mirrored, validateHttpUrl, withoutTrailingSlash } from "./addresses.ts";
import { unpackChart } from "./chart.ts";
import { type IndexEntry, parseIndex } from "./helm-index.ts";
import { accessTo } from "./helm-settings.ts";
import { connect, splitReference, tagOf } from "./oci-registry.ts";
import { digestMismatch, updateHint } from "./pinning.ts";
import type { Source, SourceContext } from "./source.ts";
import { admits, chooseVersion, summarize, validateVersion } from "./versions.ts";
import { downloadWithLogin } from "./web.ts";

const LOGIN_HINT = "Store the repository's credentials with `helm repo add NAME URL --username USER`.";

export function helmSource(spec: SourceOf<"helm">): Source {
  validateHttpUrl("helm", spec.helm);
  validateVersion(spec.version);
  const { chart, plainHttp } = spec;
  const origin = withoutTrailingSlash(publicUrl(spec.helm));
  const subject = `${chart} in ${origin}`;

  /** Returns the URL with mirrors applied. It ends in a slash so that relative URLs resolve inside it. */
  function repositoryUrl({ mirrors }: SourceContext): URL {
    return parseUrl(mirrored(spec.helm.replace(/\/*(?=\?|$)/, "/"), mirrors));
  }

  function download(url: URL, repository: URL, options: HttpOptions = {}): Promise<Buffer> {
    return downloadWithLogin(url.href, { ...accessTo(url, repository), plainHttp, ...options }, LOGIN_HINT);
  }

  async function entries(context: SourceContext): Promise<readonly IndexEntry[]> {
    const repository = repositoryUrl(context);
    const url = inRepository("index.yaml", repository);
    const key = `${url.href} ${plainHttp === true}`;
    const pending =
      context.indexes?.get(key) ??
      download(url, repository, { compressed: true }).then((data) => parseIndex(data, publicUrl(url)));
    context.indexes?.set(key, pending);

    const index = await pending;
    const found = index.get(chart);
    if (found !== undefined) return found;
    throw new KubegraftError("not-found", `${origin} has no chart ${chart}`, { hint: didYouMean(chart, index.keys()) });
  }

  async function archiveOf(entry: IndexEntry, context: SourceContext): Promise<{ data: Buffer; manifest?: string }> {
    if (entry.url.startsWith("oci://")) {
      const { repository, reference = tagOf(entry.version) } = splitReference(entry.url);
      return (await connect(repository, plainHttp, context)).pullChart(reference);
    }
    const repository = repositoryUrl(context);
    const address = URL.canParse(entry.url) ? mirrored(entry.url, context.mirrors) : entry.url;
    return { data: await download(inRepository(address, repository), repository) };
  }

  return {
    identity: { origin, chart },
    admits: (locked) => admits(spec.version, locked.version),
    versions: async (context) => summarize(spec.version, (await entries(context)).map(versionOf)),

    async fetch(locked, context) {
      const published = await entries(context);
      const version = locked?.version ?? chooseVersion(spec.version, published.map(versionOf), subject);
      const entry = published.find((candidate) => candidate.version === version);
      if (entry === undefined) {
        throw new KubegraftError("not-found", `${subject} no longer has the locked version ${version}`, {
          hint: `Name a copy of the repository in \`mirrors\`, or allow another version and run ${updateHint(context)}.`,
        });
      }
      const { data, manifest } = await archiveOf(entry, context);
      const archive = sha256(data);
      // For a chart in a registry, some indexes give the manifest's digest.
      if (entry.digest !== undefined && entry.digest !== archive && entry.digest !== manifest)
        throw digestMismatch(`${chart} ${version}`, entry.digest, archive);
      return { ...(await unpackChart(data, `${chart} ${version}`)), resolved: { version, archive }, moves: "never" };
    },
  };
}

function versionOf(entry: IndexEntry): string {
  return entry.version;
}

/**
 * Resolves an address against the repository's URL. As in Helm, a relative address inherits the repository's query. The
 * repository's login is added only on the same origin.
 */
function inRepository(address: string, repository: URL): URL {
  const url = parseUrl(address, repository);
  if (url.origin !== repository.origin) return url;
  if (!URL.canParse(address) && repository.search) url.search = repository.search;
  url.username ||= repository.username;
  url.password ||= repository.password;
  return url;
}
