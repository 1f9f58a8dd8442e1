import { chmodSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { readTree } from "../../../src/system/files.ts";
import { tempFolder } from "../../support/folders.ts";
import { gitRepository, type TestRepository } from "../../support/git.ts";
import { basic, serveFiles } from "../../support/http.ts";
import { contextOf, failure, fetched, listVersions, useHome } from "./fetching.ts";

describe("choosing a commit", () => {
  let repo: TestRepository;
  let first: string;
  beforeAll(() => {
    repo = gitRepository();
    first = repo.commit({ "deploy/a.yaml": "one" });
    repo.tag("v1.0.0", { annotated: true });
    repo.tag("chart-0.1.0");
    repo.commit({ "deploy/a.yaml": "two" });
    repo.tag("1.1.0");
    repo.git("branch", "stable");
    repo.commit({ "deploy/a.yaml": "three" });
    repo.tag("v2.0.0");
    repo.commit({ "deploy/a.yaml": "head" });
  });

  test.each([
    [{}, "head", undefined],
    [{ ref: "stable" }, "two", "stable"],
    [{ ref: "v1.0.0" }, "one", "v1.0.0"],
    [{ version: "^1" }, "two", "1.1.0"],
    [{ version: "2.0.0" }, "three", "v2.0.0"],
    [{ version: "*", tagPrefix: "chart-" }, "one", "chart-0.1.0"],
  ])("%j gives %s, and so does its lock", async (settings, text, version) => {
    const source = { git: repo.url, path: "deploy", ...settings };
    const { files, pin, locked } = await fetched(source);
    expect(files).toEqual({ "a.yaml": text });
    expect(pin?.version).toBe(version);
    expect(pin?.commit).toBe(repo.git("rev-parse", `${version ?? "HEAD"}^{commit}`));
    expect(JSON.stringify(pin)).not.toContain(repo.path);
    expect((await fetched(source, { previous: locked, mode: "locked" })).locked).toEqual(locked);
  });

  test("a commit id works, also where the server gives none by id", async () => {
    const source = { git: repo.path, ref: first, path: "deploy/a.yaml" };
    expect((await fetched(source)).files).toEqual({ "a.yaml": "one" });
    useHome({ ".gitconfig": "[protocol]\nversion = 0\n" });
    expect((await fetched(source)).files).toEqual({ "a.yaml": "one" });
  });

  test("what is missing is named beside what is there", async () => {
    const git = repo.url;
    expect((await failure(fetched({ git, ref: "stabel" }))).hint).toContain('"stable"');
    expect((await failure(fetched({ git, ref: first.slice(0, 8) }))).hint).toContain("full id");
    expect((await failure(fetched({ git, ref: "a".repeat(40) }))).message).toContain("has no commit");
    expect((await failure(fetched({ git, path: "deploy/helm/x" }))).hint).toContain("deploy holds: a.yaml");
    expect((await failure(fetched({ git: `${git}-absent` }))).code).toBe("git-failed");
  });

  test("versions are listed as tags", async () => {
    const list = (settings: object) => listVersions({ git: repo.url, ...settings }, contextOf());
    expect(await list({ version: "^1" })).toEqual({ allowed: "1.1.0", newest: "v2.0.0" });
    expect(await list({ ref: "v1.0.0" })).toEqual({ allowed: "v1.0.0", newest: "v2.0.0" });
    expect(await list({ ref: "main" })).toEqual({});
  });

  test("an ssh address goes to the user's ssh command", async () => {
    const ssh = join(tempFolder({ ssh: '#!/bin/sh\nfor last; do :; done\nexec sh -c "$last"\n' }), "ssh");
    chmodSync(ssh, 0o755);
    vi.stubEnv("GIT_SSH_COMMAND", ssh);
    expect((await fetched({ git: `git@host.invalid:${repo.path}` })).files).toEqual({ "deploy/a.yaml": "head" });
  });

  test("a static HTTP server with a login works through a mirror", async () => {
    repo.git("update-server-info");
    const files = Object.fromEntries([...readTree(join(repo.path, ".git"))].map(([path, f]) => [`r/${path}`, f.data]));
    const { url } = await serveFiles(files, { authorization: basic("me", "s3cret") });
    const through = (login: string) => ({ mirrors: { "https://git.invalid/": `${url.replace("//", `//${login}`)}/` } });
    const source = { git: "https://git.invalid/r", version: "^2" };
    expect((await fetched(source, through("me:s3cret@"))).pin?.origin).toBe("https://git.invalid/r");
    expect((await failure(fetched(source, through("me:wr0ng@")))).message).not.toContain("wr0ng");
    expect((await failure(fetched(source, through("")))).message).toContain("prompts disabled");
  });
});

test("a branch moves freely, a tag does not, and another path is not a change", async () => {
  const repo = gitRepository();
  repo.commit({ "a/x": "one", "b/x": "other" });
  repo.tag("v1.0.0");
  const [branch, tag] = ["main", "v1.0.0"].map((ref) => ({ git: repo.url, ref, path: "a" }));
  const [onBranch, onTag] = [(await fetched(branch)).locked, (await fetched(tag)).locked];
  expect((await fetched({ ...tag, path: "b" }, { previous: onTag })).files).toEqual({ x: "other" });

  repo.commit({ "a/x": "two" });
  repo.tag("v1.0.0");
  expect(await fetched(branch, { previous: onBranch })).toMatchObject({ files: { x: "two" }, notices: [] });
  expect((await fetched(branch, { previous: onBranch, mode: "locked" })).files).toEqual({ x: "one" });
  expect((await failure(fetched(tag, { previous: onTag }))).code).toBe("content-changed");
});

test("files are the blobs' bytes whatever the settings, and git's own files are dropped", async () => {
  const repo = gitRepository();
  repo.commit({ "lf.yaml": "a\n", "crlf é.yaml": "b\r\n", "run.sh": { executable: "$Id$\n" }, empty: "" });
  repo.commit({ ".gitattributes": "lf.yaml export-ignore eol=crlf\n*.sh ident\n", "x/.gitignore": "*\n" });
  useHome({ ".gitconfig": "[core]\nautocrlf = true\n" });
  const hookRepository = tempFolder();
  vi.stubEnv("GIT_OBJECT_DIRECTORY", hookRepository);
  const { files, tree } = await fetched({ git: repo.url });
  expect(files).toEqual({ "lf.yaml": "a\n", "crlf é.yaml": "b\r\n", "run.sh": "$Id$\n", empty: "" });
  expect(tree.get("run.sh")?.executable).toBe(true);
  expect(readdirSync(hookRepository)).toEqual([]);
});

test("links within the repository become copies, and one that leaves it is refused only if used", async () => {
  const repo = gitRepository();
  repo.commit({ "config/a.yaml": "crd", "chart/crds": { symlink: "../config" }, "bad/x": { symlink: "../../x" } });
  expect((await fetched({ git: repo.url, path: "chart" })).files).toEqual({ "crds/a.yaml": "crd" });
  expect((await failure(fetched({ git: repo.url, path: "bad" }))).code).toBe("unsafe-path");
});

test("a submodule is left out with a warning", async () => {
  const repo = gitRepository();
  repo.git("update-index", "--add", "--cacheinfo", `160000,${repo.commit({ a: "1" })},lib`);
  repo.git("commit", "--message", "Add a submodule");
  expect(await fetched({ git: repo.url })).toMatchObject({ notices: [expect.stringContaining("lib is a submodule")] });
});

test("plain HTTP off loopback is refused", async () => {
  expect((await failure(fetched({ git: "http://git.invalid/r" }))).code).toBe("plain-http");
});
