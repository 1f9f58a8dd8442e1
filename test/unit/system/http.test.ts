import { once } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { pipeline } from "node:stream";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { LIMITS } from "../../../src/base/limits.ts";
import { download } from "../../../src/system/http/request.ts";
import { waitFor } from "../../../src/system/http/retry.ts";
import { redactUrls } from "../../../src/system/http/url.ts";
import { failure, useProxy } from "../../cli/sources/fetching.ts";
import { basic, selfSigned, serve, serveFiles } from "../../support/http.ts";

test("a busy server and a cut-off body are tried again", async () => {
  const server = await serve((_, response) => {
    const attempt = server.requests.length;
    if (attempt === 1) response.writeHead(429, { "retry-after": "0" }).end();
    else if (attempt === 2) response.writeHead(200, { "content-length": 9 }).write("cut", () => response.destroy());
    else response.end("whole");
  });
  expect(String(await download(server.url))).toBe("whole");
});

test("a 404 is not tried again", async () => {
  const { url, requests } = await serveFiles({});
  expect((await failure(download(`${url}/a`))).message).toBe(`${url}/a answered 404 Not Found`);
  expect(requests).toHaveLength(1);
});

test("a failing, silent or absent server is an error that shows no credentials", async () => {
  const failing = await serve((_, response) => response.writeHead(503).end());
  const silent = await serve(() => {});
  const absent = await serve(() => {});
  await absent.close();
  const errors = await Promise.all(
    [failing, silent, absent].map(({ url }) =>
      failure(download(`${url.replace("//", "//me:s3cret@")}/a?sig=s3cret`, { idleSeconds: 0.5 })),
    ),
  );
  expect(errors.map(({ code }) => code)).toEqual(["download-failed", "network", "network"]);
  expect(errors.map(({ message }) => message).join()).not.toContain("s3cret");
  expect(failing.requests).toHaveLength(4);
});

test.each([
  [undefined, 250],
  ["2", 2000],
  ["86400", 30_000],
  [new Date(5000).toUTCString(), 5000],
  ["soon", 250],
])("Retry-After %s waits %d ms", (header, wait) => {
  expect(waitFor(header, 250, 0)).toBe(wait);
});

test("a login follows a redirect on its own origin only", async () => {
  const other = await serveFiles({ file: "content" });
  const first = await serve((request, response) =>
    response.writeHead(302, { location: request.url === "/a" ? "b" : `${other.url}/file` }).end(),
  );
  expect(String(await download(`${first.url.replace("//", "//me:p%40ss@")}/a`))).toBe("content");
  const sent = [...first.requests, ...other.requests].map(({ headers }) => headers.authorization);
  expect(sent).toEqual([basic("me", "p@ss"), basic("me", "p@ss"), undefined]);
});

test.each([
  ["/again", "download-failed"],
  ["file:///a", "bad-url"],
  ["http://files.invalid/a", "plain-http"],
])("a redirect to %s is refused", async (location, code) => {
  const { url } = await serve((_, response) => response.writeHead(302, { location }).end());
  expect((await failure(download(url))).code).toBe(code);
});

test("the proxy carries all but loopback, and plain HTTP must be asked for", async () => {
  const proxy = await serve((_, response) => response.end("proxied"));
  const direct = await serveFiles({ a: "direct" });
  useProxy(new URL(proxy.url).host);
  expect((await failure(download("http://files.invalid/a"))).hint).toContain("plainHttp");
  expect(String(await download("http://files.invalid/a", { plainHttp: true }))).toBe("proxied");
  expect(String(await download(`${direct.url}/a`))).toBe("direct");
  expect(proxy.requests.map(({ path }) => path)).toEqual(["http://files.invalid/a"]);
});

test("HTTPS is tunnelled through the proxy", async () => {
  const { tls } = selfSigned();
  const server = await serveFiles({ a: "tunnelled" }, { tls });
  const targets: unknown[] = [];
  const proxy = createServer().on("connect", (request, client) => {
    targets.push(request.url);
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(client, connect(Number(new URL(server.url).port), "127.0.0.1"), client, () => {});
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  useProxy(`http://127.0.0.1:${(proxy.address() as AddressInfo).port}`);
  expect(String(await download("https://files.invalid/a", { tls: { ca: tls.ca } }))).toBe("tunnelled");
  expect(targets).toEqual(["files.invalid:443"]);
});

test("HTTPS never redirects to plain HTTP", async () => {
  const { tls } = selfSigned();
  const plain = await serveFiles({ a: "content" });
  const { url } = await serve((_, response) => response.writeHead(302, { location: `${plain.url}/a` }).end(), tls);
  expect((await failure(download(url, { tls, plainHttp: true }))).code).toBe("plain-http");
  expect(plain.requests).toEqual([]);
});

test("a body is decompressed only where that was asked for", async () => {
  const packed = gzipSync("text");
  const { url } = await serve((_, response) => response.writeHead(200, { "content-encoding": "gzip" }).end(packed));
  expect(await download(url)).toEqual(packed);
  expect(String(await download(url, { compressed: true }))).toBe("text");
});

test("a download that is too large is refused from its headers", async () => {
  const { url } = await serve((_, response) =>
    response.writeHead(200, { "content-length": LIMITS.downloadBytes + 1 }).write("start"),
  );
  expect((await failure(download(url))).message).toContain("256 MiB");
});

test("URLs in another program's output lose their credentials", () => {
  expect(redactUrls("fatal: 'https://me:p@ss@host/r?token=t' failed")).toBe("fatal: 'https://host/r' failed");
  expect(redactUrls("bad URL https://me:pa/ss@host/r")).toBe("bad URL https://host/r");
});
