import { chmodSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { delimiter, join } from "node:path";
import { text } from "node:stream/consumers";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { sha256 } from "../../../src/base/tree.ts";
import { chartFiles, tgz, under } from "../../support/archives.ts";
import { basic, serve, serveFiles } from "../../support/http.ts";
import { startRegistry, type TestRegistry } from "../../support/registry.ts";
import { contextOf, failure, fetched, listVersions, useHome } from "./fetching.ts";

describe("a real registry", () => {
  let registry: TestRegistry;
  let oci: string;
  let digest: string;
  beforeAll(async () => {
    registry = await startRegistry();
    oci = `oci://${registry.host}/charts/web`;
    digest = await registry.push(chartFiles("web", "1.0.0+b1"));
    await registry.push(chartFiles("web", "v2.0.0"));
  });

  test.each([
    [undefined, "v2.0.0"],
    ["2.0.0", "v2.0.0"],
    ["^1", "1.0.0+b1"],
    ["1.0.0", "1.0.0+b1"],
    ["1.0.0+b1", "1.0.0+b1"],
  ])("%s finds %s", async (version, chosen) => {
    const { pin, files } = await fetched({ oci, version });
    expect(pin?.version).toBe(chosen);
    expect(files["Chart.yaml"]).toContain(`version: ${chosen}`);
  });

  test("lists versions with + and v", async () => {
    expect(await listVersions({ oci, version: "^1" }, contextOf())).toEqual({ allowed: "1.0.0+b1", newest: "v2.0.0" });
  });

  test("a digest pins the manifest, and must agree with a version", async () => {
    const { pin, locked } = await fetched({ oci, digest });
    expect(pin).toMatchObject({ version: "1.0.0+b1", manifest: digest });
    expect((await fetched({ oci, digest }, { previous: locked, mode: "locked" })).locked).toEqual(locked);
    expect((await failure(fetched({ oci, digest, version: "2.0.0" }))).message).toContain("not 2.0.0");
  });

  test("a tag may be an index that holds one chart", async () => {
    const repository = `http://${registry.host}/v2/charts/bundle/manifests`;
    const mediaType = "application/vnd.oci.image.index.v1+json";
    const members: object[] = [];
    const extend = async (version: string) => {
      const digest = await registry.push(chartFiles("bundle", version));
      members.push({ mediaType: "application/vnd.oci.image.manifest.v1+json", digest, size: 1 });
      const body = JSON.stringify({ schemaVersion: 2, mediaType, manifests: members });
      await fetch(`${repository}/${version}`, { method: "PUT", headers: { "content-type": mediaType }, body });
      return { source: { oci: `oci://${registry.host}/charts/bundle`, version }, index: sha256(body) };
    };
    const { source, index } = await extend("1.0.0");
    expect((await fetched(source)).pin).toMatchObject({ version: "1.0.0", manifest: index });
    expect((await failure(fetched((await extend("2.0.0")).source))).message).toContain("several charts");
  });

  test("a tag pushed again stops an update, while the lock still restores the old chart", async () => {
    const source = { oci: `oci://${registry.host}/charts/api`, version: "1.0.0" };
    await registry.push(chartFiles("api", "1.0.0"));
    const { locked: previous, files } = await fetched(source);
    await registry.push(chartFiles("api", "1.0.0", { "values.yaml": "a: 1\n" }));
    expect((await failure(fetched(source, { previous }))).code).toBe("content-changed");
    expect((await fetched(source, { previous, mode: "locked" })).files).toEqual(files);
  });

  test("an index entry that names a tag is fetched there, through mirrors", async () => {
    const index = "entries: { web: [{ version: 2.0.0, urls: ['oci://registry.invalid/c/web:v2.0.0'] }] }";
    const { url } = await serveFiles({ "index.yaml": index });
    const mirrors = { "oci://registry.invalid/c/": `oci://${registry.host}/charts/` };
    expect((await fetched({ helm: url, chart: "web" }, { mirrors })).files["Chart.yaml"]).toContain("v2.0.0");
  });
});

describe("a registry with a login", () => {
  const chart = tgz(under("web", chartFiles("web", "1.1.0")));
  const layers = [
    { mediaType: "application/vnd.cncf.helm.chart.provenance.v1.prov", digest: sha256("signature") },
    { mediaType: "application/vnd.cncf.helm.chart.content.v1.tar+gzip", digest: sha256(chart) },
  ];

  /** Starts a registry that issues tokens, pages its tags and redirects to a blob store, as large registries do. */
  async function guarded(mayPull: (request: IncomingMessage, body: string) => boolean, blob = chart) {
    const storage = await serveFiles({ blob });
    const server = await serve(async (request, response) => {
      const { pathname, searchParams } = new URL(request.url ?? "", server.url);
      if (pathname === "/token") {
        const body = await text(request);
        const scope = (body ? new URLSearchParams(body) : searchParams).get("scope");
        const allowed = scope === "repository:c/web:pull" && mayPull(request, body);
        return response.writeHead(allowed ? 200 : 401).end('{"access_token": "granted"}');
      }
      const challenge = `Basic realm="r", Bearer realm="${server.url}/token",service="s",scope="repository:a/b:pull,push"`;
      if (request.headers.authorization !== "Bearer granted")
        return response.writeHead(401, { "www-authenticate": challenge }).end();
      if (pathname.includes("/blobs/")) return response.writeHead(307, { location: `${storage.url}/blob` }).end();
      if (pathname.endsWith("/manifests/1.1.0")) return response.end(JSON.stringify({ layers }));
      if (searchParams.has("last")) return response.end('{"tags": ["1.1.0", "latest"]}');
      return response.writeHead(200, { link: '</v2/c/web/tags/list?last=1>; rel="next"' }).end('{"tags": ["1.0.0"]}');
    });
    const host = new URL(server.url).host;
    return { host, storage, source: { oci: `oci://${host}/c/web` } };
  }
  const asMe = (request: IncomingMessage) => request.headers.authorization === basic("me", "s3:cret");
  const auth = basic("me", "s3:cret").slice("Basic ".length);

  test("gives an anonymous token, which is not passed on to the blob store", async () => {
    const { source, storage } = await guarded(() => true);
    expect((await fetched(source)).pin?.version).toBe("1.1.0");
    expect(storage.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  });

  test.each(["helm/registry.json", "docker/config.json"])("takes the login in %s", async (file) => {
    const { source, host } = await guarded(asMe);
    expect((await failure(fetched(source))).hint).toContain(`helm registry login ${host}`);
    useHome({ [file]: JSON.stringify({ auths: { [`https://${host}`]: { auth } } }) });
    expect((await fetched(source)).pin?.version).toBe("1.1.0");
  });

  test("takes an identity token", async () => {
    const { source, host } = await guarded((_, body) => new URLSearchParams(body).get("refresh_token") === "id");
    useHome({ "docker/config.json": JSON.stringify({ auths: { [host]: { identitytoken: "id" } } }) });
    expect((await fetched(source)).pin?.version).toBe("1.1.0");
  });

  test("asks a credential helper", async () => {
    const { source, host } = await guarded(asMe);
    const home = useHome({
      "docker/config.json": JSON.stringify({ credsStore: "absent", credHelpers: { [host]: "test" } }),
      "docker-credential-test": `#!/bin/sh\n[ "$(cat)" = ${host} ] && echo '{"Username": "me", "Secret": "s3:cret"}'\n`,
    });
    chmodSync(join(home, "docker-credential-test"), 0o755);
    vi.stubEnv("PATH", home + delimiter + process.env.PATH);
    expect((await fetched(source)).pin?.version).toBe("1.1.0");
  });

  test("has its blobs verified", async () => {
    const { source } = await guarded(() => true, tgz(under("web", chartFiles("web", "6.6.6"))));
    expect((await failure(fetched(source))).code).toBe("digest-mismatch");
  });

  test("has a pinned manifest verified", async () => {
    const digest = sha256("another manifest");
    const { url } = await serveFiles({ [`v2/c/web/manifests/${digest}`]: JSON.stringify({ layers }) });
    const oci = `${url.replace("http", "oci")}/c/web`;
    expect((await failure(fetched({ oci, digest }))).code).toBe("digest-mismatch");
  });
});
