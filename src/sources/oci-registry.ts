// A small read-only client for OCI registries. It exists because neither pinned program can do the whole job:
// - helm has no command that lists a repository's tags, and `outdated` needs that list.
// - crane lists tags, but does not look where `helm registry login` stores logins. It also falls back to plain HTTP
//   at a private address without being asked (see image/crane.ts).
// With this client, a chart from a registry also gets the size limits, retries and error codes of system/http/.
import { z } from "zod";
import { KubegraftError } from "../base/errors.ts";
import { sha256 } from "../base/tree.ts";
import { assertNotWebPage, bodyOf, type HttpResponse, send } from "../system/http/request.ts";
import { decodeUrlPart, isLoopback, parseUrl, publicUrl } from "../system/http/url.ts";
import { mirrored, withoutTrailingSlash } from "./addresses.ts";
import { answerChallenge, loginHint } from "./oci-auth.ts";
import { DOCKER_HUB, findLogin } from "./oci-credentials.ts";
import { digestMismatch } from "./pinning.ts";
import { readData } from "./remote-data.ts";
import type { SourceContext } from "./source.ts";

/** One chart's repository in a registry. */
export interface OciRepository {
  tags(): Promise<string[]>;
  /** Downloads and verifies the chart archive at a tag or digest. `manifest` is the digest of its manifest. */
  pullChart(reference: string): Promise<{ data: Buffer; manifest: string }>;
}

const MANIFEST_TYPES = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json";
const CHART_LAYER_TYPES = ["application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"];
const MAX_TAG_PAGES = 1000;
const MAX_INDEX_MEMBERS = 100;

const tagsSchema = z.object({ tags: z.array(z.string()).nullish() });
const descriptorSchema = z.object({
  mediaType: z.string(),
  digest: z.string().regex(/^\w+:[0-9a-f]+$/),
  platform: z.object({ os: z.string() }).optional().catch(undefined),
});
const manifestSchema = z.object({
  layers: z.array(descriptorSchema).default([]),
  manifests: z.array(descriptorSchema).default([]),
});

type OciManifest = z.output<typeof manifestSchema> & { readonly subject: string; readonly digest: string };

/** A tag cannot hold `+`, so Helm stores it as `_`. */
export function tagOf(version: string): string {
  return version.replaceAll("+", "_");
}

/** Splits off a trailing `:tag`, `@digest` or both. The digest wins. */
export function splitReference(address: string): { repository: string; reference?: string } {
  const [, repository = address, tag, digest] =
    /^(oci:\/\/[^/]+\/[^:@]+)(?::([^@/]+))?(?:@([^/]+))?$/.exec(address) ?? [];
  return { repository, reference: digest ?? (tag && tagOf(tag)) };
}

export async function connect(
  address: string,
  plainHttp: boolean | undefined,
  { mirrors, notify }: SourceContext,
): Promise<OciRepository> {
  const target = await locate(mirrored(address, mirrors), plainHttp);
  const registry = new URL(target.origin);
  const repository = withoutTrailingSlash(target.pathname.slice(1));
  const base = new URL(`/v2/${repository}/`, registry);
  const name = publicUrl(address);
  let authorization: string | undefined;

  async function get(path: string, accept?: string): Promise<HttpResponse> {
    const url = new URL(path, base).href;
    let response = await send(url, { accept, authorization, plainHttp });
    // Only the registry itself gets credentials, never a host that it redirects to.
    if (response.status === 401 && response.url.origin === registry.origin) {
      const login = target.password
        ? { username: decodeUrlPart(target.username), password: decodeUrlPart(target.password) }
        : await findLogin(registry.host, notify);
      const header = response.header("www-authenticate") ?? "";
      authorization = await answerChallenge({ header, registry, repository, plainHttp }, login);
      if (authorization !== undefined) response = await send(url, { accept, authorization, plainHttp });
    }
    assertNotWebPage(bodyOf(response, url, loginHint(registry.host)), publicUrl(url));
    return response;
  }

  async function manifestAt(reference: string): Promise<OciManifest> {
    const byDigest = reference.includes(":");
    const subject = `${name}${byDigest ? "@" : ":"}${reference}`;
    const response = await get(`manifests/${reference}`, MANIFEST_TYPES);
    const digest = sha256(response.body);
    const published = byDigest ? reference : response.header("docker-content-digest");
    if (published?.startsWith("sha256:") && published !== digest)
      throw digestMismatch(`the manifest of ${subject}`, published, digest);
    return { subject, digest, ...readData(response.body, manifestSchema, `the manifest of ${subject}`) };
  }

  return {
    async tags() {
      const tags: string[] = [];
      let query: string | undefined = "?n=1000";
      for (let page = 0; query !== undefined; page++) {
        if (page === MAX_TAG_PAGES) throw new KubegraftError("limit", `${name} has over ${page} pages of tags`);
        const response: HttpResponse = await get(`tags/list${query}`);
        tags.push(...(readData(response.body, tagsSchema, `the tag list of ${name}`).tags ?? []));
        // Only the link's query is used: some registries get its path wrong, and the host must not change.
        query = /<[^>?]*(\?[^>]*)>\s*;[^,]*rel="?next/.exec(response.header("link") ?? "")?.[1];
      }
      return tags;
    },

    async pullChart(reference) {
      const { subject, digest: manifest, layers, manifests } = await manifestAt(reference);
      // An index can list a chart beside container images. The images are the members that name a platform.
      const members = manifests.filter(({ platform }) => (platform?.os ?? "unknown") === "unknown");
      if (members.length > MAX_INDEX_MEMBERS)
        throw new KubegraftError("limit", `${subject} is an index of over ${MAX_INDEX_MEMBERS} artifacts`);
      const candidates = [layers];
      for (const { digest } of members) candidates.push((await manifestAt(digest)).layers);
      const [layer, other] = candidates.flatMap(
        (each) => each.find(({ mediaType }) => CHART_LAYER_TYPES.includes(mediaType)) ?? [],
      );
      if (layer === undefined) {
        throw new KubegraftError("not-a-chart", `${subject} is not a Helm chart`, {
          hint: "It may be the container image; charts usually have a path of their own.",
        });
      }
      if (other) {
        throw new KubegraftError("not-a-chart", `${subject} is an index of several charts`, {
          hint: "Name the manifest of one in `digest`.",
        });
      }
      const { body: data } = await get(`blobs/${layer.digest}`);
      if (sha256(data) !== layer.digest) throw digestMismatch(subject, layer.digest, sha256(data));
      return { data, manifest };
    },
  };
}

/** Turns an `oci://` address into an HTTPS or HTTP URL. A mirror may already have made it one. */
async function locate(address: string, plainHttp: boolean | undefined): Promise<URL> {
  if (!address.startsWith("oci://")) return parseUrl(address);
  const [secure, plain] = [parseUrl(address.replace("oci", "https")), parseUrl(address.replace("oci", "http"))];
  if (["docker.io", "index.docker.io"].includes(secure.host)) secure.host = DOCKER_HUB;
  return plainHttp || (isLoopback(secure) && !(await speaksTls(secure))) ? plain : secure;
}

async function speaksTls({ origin }: URL): Promise<boolean> {
  try {
    await send(`${origin}/v2/`);
    return true;
  } catch (error) {
    if (error instanceof KubegraftError && error.code === "tls") return false;
    throw error;
  }
}
