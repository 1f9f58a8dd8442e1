import { describe, expect, test } from "vitest";
import { sha256 } from "../../../src/base/tree.ts";
import { chartFiles, helmRepository, tgz, under } from "../../support/archives.ts";
import { basic, selfSigned, serveFiles } from "../../support/http.ts";
import { contextOf, failure, fetched, listVersions, useHome } from "./fetching.ts";

const web = (...versions: string[]) => versions.map((version) => ({ name: "web", version }));
const archive = tgz(under("web", chartFiles("web", "1.0.0")));
const indexWith = (entry: string) => `apiVersion: v1\nentries:\n  web:\n  - ${entry}\n`;

describe("versions", () => {
  test.each([
    [undefined, "2.0.0"],
    ["^1", "1.10.0"],
    ["1.2", "v1.2.3"],
    ["1.2.3", "v1.2.3"],
    ["1.0.0", "1.0.0+b1"],
    [">=1.0, <1.5", "v1.2.3"],
    [">=1.0.0-0", "3.0.0-rc.1"],
  ])("%s chooses %s", async (version, chosen) => {
    const { url } = await serveFiles(helmRepository(web("1.10.0", "3.0.0-rc.1", "1.0.0+b1", "2.0.0", "v1.2.3")));
    const { pin, files } = await fetched({ helm: url, chart: "web", version });
    expect(pin).toMatchObject({ origin: url, chart: "web", version: chosen });
    expect(files).toEqual(chartFiles("web", chosen));
  });

  test("a missing chart or version shows what there is", async () => {
    const { url } = await serveFiles(helmRepository(web("1.0.0", "2.0.0")));
    expect((await failure(fetched({ helm: url, chart: "wbe" }))).hint).toContain('"web"');
    expect((await failure(fetched({ helm: url, chart: "web", version: "^3" }))).hint).toContain("2.0.0, 1.0.0");
    expect(await listVersions({ helm: url, chart: "web", version: "^1" }, contextOf())).toEqual({
      allowed: "1.0.0",
      newest: "2.0.0",
    });
  });
});

describe("the index", () => {
  test("may have a BOM, CRLF, broken entries, a blank digest and a version like 1.10", async () => {
    const index = `${indexWith('{ version: 1.10, digest: "", urls: [a/web.tgz] }')}  -\n  - { version: 9.0.0 }\n  old:\n`;
    const server = await serveFiles({
      "charts/index.yaml": `\uFEFF${index.replaceAll("\n", "\r\n")}`,
      "charts/a/web.tgz": archive,
    });
    expect((await fetched({ helm: `${server.url}/charts`, chart: "web" })).pin?.version).toBe("1.10");
  });

  test("has its digest verified", async () => {
    const entry = `{ version: 1.0.0, digest: "${sha256("other")}", urls: [web.tgz] }`;
    const { url } = await serveFiles({ "index.yaml": indexWith(entry), "web.tgz": archive });
    expect((await failure(fetched({ helm: url, chart: "web" }))).code).toBe("digest-mismatch");
  });

  test.each([
    ["<!DOCTYPE html><title>Sign in</title>", "web-page"],
    ["entries: [", "bad-data"],
    ["just text", "bad-data"],
    ["", "bad-data"],
  ])("%j is a clear error", async (index, code) => {
    const { url } = await serveFiles({ "index.yaml": index });
    expect((await failure(fetched({ helm: url, chart: "web" }))).code).toBe(code);
  });

  test("is read once in a run", async () => {
    const { url, requests } = await serveFiles(helmRepository(web("1.0.0")));
    const indexes = new Map();
    await Promise.all([url, `${url}/`].map((helm) => fetched({ helm, chart: "web" }, { indexes })));
    expect(requests.filter(({ path }) => path === "/index.yaml")).toHaveLength(1);
  });

  test("and the charts that it names go through mirrors, which the lock does not record", async () => {
    const entry = "{ version: 1.0.0, urls: [https://files.invalid/web.tgz] }";
    const { url } = await serveFiles({ "a/index.yaml": indexWith(entry), "b/web.tgz": archive });
    const mirrors = {
      "https://": `${url}/wrong/`,
      "https://helm.invalid/": `${url}/a/`,
      "https://files.invalid": `${url}/b`,
    };
    const { pin } = await fetched({ helm: "https://helm.invalid", chart: "web" }, { mirrors });
    expect(pin?.origin).toBe("https://helm.invalid");
  });
});

describe("the lock", () => {
  async function lockedAtOne() {
    const server = await serveFiles(helmRepository(web("1.0.0")));
    const source = { helm: server.url, chart: "web", version: "^1" };
    return { server, source, previous: (await fetched(source)).locked };
  }

  test("restores its version, and only while the range admits it", async () => {
    const { server, source, previous } = await lockedAtOne();
    Object.assign(server.files, helmRepository(web("1.0.0", "1.1.0")));
    expect((await fetched(source, { previous, mode: "locked" })).locked).toEqual(previous);
    expect((await fetched(source, { previous })).pin?.version).toBe("1.1.0");
    const narrowed = { ...source, version: "^1.1" };
    expect((await failure(fetched(narrowed, { previous, mode: "locked" }))).code).toBe("lock-outdated");
    expect((await failure(fetched(source, { mode: "locked" }))).code).toBe("lock-outdated");
    Object.assign(server.files, helmRepository(web("1.1.0")));
    expect((await failure(fetched(source, { previous, mode: "locked" }))).message).toContain("no longer has");
  });

  test("stops a version whose content changed, until that is accepted", async () => {
    const { server, source, previous } = await lockedAtOne();
    Object.assign(server.files, helmRepository([{ name: "web", version: "1.0.0", files: { "values.yaml": "a: 1" } }]));
    expect((await failure(fetched(source, { previous }))).hint).toContain("--accept-changed");
    expect((await failure(fetched(source, { previous, mode: "locked" }))).code).toBe("content-changed");
    expect((await fetched(source, { previous, acceptChanged: true })).files["values.yaml"]).toBe("a: 1");
  });

  test("stays as it is when the same files were packed again", async () => {
    const { server, source, previous } = await lockedAtOne();
    Object.assign(server.files, helmRepository(web("1.0.0"), new Date(1e12)));
    const { locked, notices } = await fetched(source, { previous });
    expect(locked).toEqual(previous);
    expect(notices).toEqual([expect.stringContaining("same files")]);
  });

  test("does not take another chart for changed content", async () => {
    const { server, source, previous } = await lockedAtOne();
    Object.assign(server.files, helmRepository([{ name: "api", version: "1.0.0" }]));
    expect((await fetched({ ...source, chart: "api" }, { previous })).pin?.chart).toBe("api");
  });
});

describe("credentials", () => {
  const authorization = basic("me", "s3cret");
  const stored = (url: string, more = "") => ({
    "helm/repositories.yaml": `repositories:\n- { name: r, url: "${url}/", username: me, password: s3cret, ${more} }\n`,
  });

  test.each([
    ["", undefined],
    ["pass_credentials_all: true", authorization],
  ])("helm's go to another origin only when asked: %j", async (setting, sent) => {
    const files = await serveFiles({ "web.tgz": archive });
    const index = indexWith(`{ version: 1.0.0, urls: ["${files.url}/web.tgz"] }`);
    const { url } = await serveFiles({ "index.yaml": index }, { authorization });
    expect((await failure(fetched({ helm: url, chart: "web" }))).hint).toContain("helm repo add");
    useHome(stored(url, setting));
    await fetched({ helm: url, chart: "web" });
    expect(files.requests.map(({ headers }) => headers.authorization)).toEqual([sent]);
  });

  test("those in the URL reach the server, but not the lock or an error", async () => {
    const { url, requests } = await serveFiles(helmRepository(web("1.0.0")), { authorization });
    const helm = `${url.replace("//", "//me:s3cret@")}?token=t0ken`;
    const { locked } = await fetched({ helm, chart: "web" });
    expect(requests.map(({ path }) => path)).toEqual(["/index.yaml?token=t0ken", "/web-1.0.0.tgz?token=t0ken"]);
    const error = await failure(fetched({ helm: helm.replace("?", "/absent?"), chart: "web" }));
    expect(JSON.stringify([locked, error.message, error.hint])).not.toMatch(/s3cret|t0ken/);
  });

  test("helm's CA and client certificate are used", async () => {
    const { certFile: cert, keyFile: key, tls } = selfSigned();
    const { url } = await serveFiles(helmRepository(web("1.0.0")), { tls: { ...tls, requestCert: true } });

    useHome(stored(url, `certFile: "${cert}", keyFile: "${key}"`));
    expect((await failure(fetched({ helm: url, chart: "web" }))).code).toBe("certificate");
    useHome(stored(url, `caFile: "${cert}", certFile: "${cert}", keyFile: "${key}"`));
    expect((await fetched({ helm: url, chart: "web" })).pin?.version).toBe("1.0.0");
  });
});
