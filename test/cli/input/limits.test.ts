// Input past each limit, by each way in. The CLI runs with a small heap, and tells the most memory that it held.
import { mkdirSync, readFileSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { Header } from "tar";
import { beforeAll, describe, expect, it } from "vitest";
import { describeLimit, LIMITS, type Limit } from "../../../src/base/limits.ts";
import { YamlBudget } from "../../../src/objects/yaml-budget.ts";
import { applyPatch } from "../../../src/patch/index.ts";
import { parseConfig } from "../../../src/project/config/parse.ts";
import { parseLock } from "../../../src/project/lock.ts";
import { run } from "../../../src/system/process.ts";
import { chartFiles } from "../../support/archives.ts";
import { treeOf } from "../../support/folders.ts";
import { serveFiles } from "../../support/http.ts";
import { CHECKOUT, localProject, TestProject } from "../../support/project.ts";
import { patchOf } from "../../unit/patch/support.ts";

const MIB = 2 ** 20;
const HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\n";
const PLAIN = { "a.yaml": HEAD };
const CHART = chartFiles("a", "1.0.0");

/** Top-level keys, of which the last expands to 9 ** levels values. */
const bomb = (levels = 12) =>
  Array.from({ length: levels }, (_, n) => `x-${n + 1}: &a${n + 1} [${Array(9).fill(n ? `*a${n}` : "x")}]\n`).join("");
const deep = `x-deep: ${"[".repeat(100_000)}\n`;

/** It takes no room on disk. */
function sparse(path: string, bytes: number) {
  writeFileSync(path, "");
  truncateSync(path, bytes);
}

function capped(project: TestProject) {
  const peak = pathToFileURL(join(CHECKOUT, "scripts/bench/render/peak-memory.mjs"));
  project.env.NODE_OPTIONS = `--max-old-space-size=256 --import=${peak}`;
  return async (...args: string[]) => {
    const result = await project.run(...args);
    expect(Number(/^peak-memory (\d+)/m.exec(result.stderr)?.[1]), result.stderr).toBeLessThan(512 * MIB);
    return result;
  };
}

const over = (limit: Limit) => `over the limit of ${describeLimit(limit)}`;

interface Route {
  readonly limit: Limit;
  /** Part of the error's place or message. */
  readonly names: string;
  readonly upstream?: Record<string, string>;
  readonly settings?: object;
  readonly patches?: Record<string, string>;
  readonly make?: (upstream: string, patches: string) => void;
}

const doubling = Array.from({ length: 60 }, (_, n) => `{ op: copy, from: /metadata, path: /metadata/m${n} }`);
const ROUTES: Record<string, Route> = {
  "manifest-aliases": { limit: "aliasedValues", names: "a.yaml:1", upstream: { "a.yaml": HEAD + bomb() } },
  "many-small-bombs": {
    limit: "aliasedValues",
    names: ".yaml:1",
    upstream: Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`${n}.yaml`, HEAD + bomb(6)])),
  },
  "aliases-of-long-text": {
    limit: "yamlBytes",
    names: "a.yaml:1",
    upstream: { "a.yaml": `${HEAD}a: &a ${"x".repeat(MIB)}\nb: [${Array(9000).fill("*a")}]` },
  },
  "lines-indented-deep": {
    limit: "yamlBytes",
    names: "a.yaml:1",
    upstream: { "a.yaml": `${HEAD}a: ${"[".repeat(190)}"${"x\\n".repeat(MIB)}"${"]".repeat(190)}` },
  },
  "alias-of-itself": { limit: "yamlLevels", names: "a.yaml:1", upstream: { "a.yaml": `${HEAD}a: &a [*a]` } },
  nesting: { limit: "yamlLevels", names: "a.yaml:4", upstream: { "a.yaml": HEAD + deep } },
  documents: { limit: "yamlDocuments", names: "a.yaml:250001", upstream: { "a.yaml": "---\n".repeat(2 * MIB) } },
  "long-document": { limit: "documentBytes", names: "a.yaml:1", upstream: { "a.yaml": "#".repeat(33 * MIB) } },
  "prepare-step": {
    limit: "aliasedValues",
    names: "a.yaml:1",
    upstream: { "a.yaml": HEAD + bomb() },
    settings: { prepare: [{ dropObjects: { kind: "ConfigMap" } }] },
  },
  kustomization: { limit: "aliasedValues", names: "kustomization.yaml:1", upstream: { "kustomization.yaml": bomb() } },
  "chart-file": {
    limit: "aliasedValues",
    names: "Chart.yaml",
    upstream: { "Chart.yaml": `${bomb()}dependencies: []\nversion: *a12\n` },
  },
  "helm-output": {
    limit: "yamlBytes",
    names: "templates/b.yaml",
    upstream: {
      ...CHART,
      "templates/b.yaml": `${HEAD}a: ${"[".repeat(190)}{{ repeat 999999 "x\\n" | quote }}${"]".repeat(190)}`,
    },
  },
  "packed-subchart": {
    limit: "packageBytes",
    names: "packed subcharts",
    upstream: { ...CHART, "charts/b-1.0.0.tgz": "" },
    make(upstream) {
      const header = Buffer.alloc(512);
      new Header({ path: "b/big", type: "File", size: 201 * MIB }).encode(header);
      const zeros = Array(202).fill(gzipSync(Buffer.alloc(MIB)));
      writeFileSync(join(upstream, "charts/b-1.0.0.tgz"), Buffer.concat([gzipSync(header), ...zeros]));
    },
  },
  "values-aliases": {
    limit: "aliasedValues",
    names: "bomb.yaml:1",
    upstream: { ...CHART, "bomb.yaml": bomb() },
    settings: { valuesFiles: "upstream/values-aliases/bomb.yaml" },
  },
  "values-size": {
    limit: "fileBytes",
    names: "huge.yaml",
    upstream: CHART,
    settings: { valuesFiles: "patches/huge.yaml" },
    make: (_, patches) => sparse(join(patches, "../huge.yaml"), 3000 * MIB),
  },
  "local-size": {
    limit: "packageBytes",
    names: "upstream/local-size",
    make: (upstream) => Array.from({ length: 200 }, (_, n) => sparse(join(upstream, `${n}`), 10 * MIB)),
  },
  "local-links": {
    limit: "packageFiles",
    names: "upstream/local-links",
    make(upstream) {
      for (let level = 0; level <= 8; level++) mkdirSync(join(upstream, `${level}`));
      for (let n = 0; n < 80; n++) symlinkSync(`../${(n % 8) + 1}`, join(upstream, `${n % 8}/${n}`));
    },
  },
  "object-patch-aliases": { limit: "aliasedValues", names: "p.yaml:1", patches: { "p.yaml": HEAD + bomb() } },
  "object-patch-embedded": {
    limit: "aliasedValues",
    names: "p.yaml:",
    patches: { "p.yaml": `- { target: { name: a }, patch: ${JSON.stringify(bomb(6))} }\n`.repeat(200) },
  },
  "object-patch-copies": {
    limit: "aliasedValues",
    names: "p.yaml:1",
    patches: { "p.yaml": `target: { name: a }\npatch: [${doubling}]` },
  },
  "object-patch-size": {
    limit: "settingsBytes",
    names: "p.yaml",
    make: (_, patches) => sparse(join(patches, "p.yaml"), 3000 * MIB),
  },
  "text-patch-size": {
    limit: "patchBytes",
    names: "p.diff",
    make: (_, patches) => sparse(join(patches, "p.diff"), 3000 * MIB),
  },
  "text-patch-lines": { limit: "textLines", names: "p.diff", patches: { "p.diff": "\n".repeat(8 * MIB) } },
  "text-patch-binary": {
    limit: "patchedBytes",
    names: "p.diff:4",
    patches: { "p.diff": `diff --git a/b b/b\nnew file mode 100644\nGIT binary patch\nliteral ${999 * MIB}\n` },
  },
};

describe("one update of many packages", () => {
  const reports = new Map();
  let project: TestProject;

  beforeAll(async () => {
    const each = <T>(pick: (route: Route) => T) =>
      Object.fromEntries(Object.entries(ROUTES).map(([name, route]) => [name, pick(route)]));
    project = localProject(
      { ...each(({ upstream }) => upstream ?? PLAIN), good: PLAIN },
      each(({ settings }) => settings ?? {}),
    );
    for (const [name, { patches = {}, make }] of Object.entries(ROUTES)) {
      project.replace(`patches/${name}`, patches);
      make?.(project.path(`upstream/${name}`), project.path(`patches/${name}`));
    }
    const { url } = await serveFiles({ "index.yaml": `${bomb()}entries: { a: *a12 }` });
    project.reconfigure(({ packages }) => {
      packages.index = { source: { helm: url, chart: "a" } };
    });
    const { stdout } = await capped(project)("update", "--format", "json");
    for (const report of JSON.parse(stdout).packages) reports.set(report.name, report);
  });

  it.each([...Object.entries(ROUTES), ["index", { limit: "aliasedValues", names: "index.yaml" }]])(
    "refuses %s",
    (name, { limit, names }) => {
      const { error } = reports.get(name);
      const code = ["yamlLevels", "aliasedValues"].includes(limit) ? "invalid-yaml" : "limit";
      expect(error).toMatchObject({ code, message: expect.stringContaining(over(limit)) });
      expect(`${error.place} ${error.message}`).toContain(names);
    },
  );

  it("still moves the good one, and only that", () => {
    expect(Object.keys(parseLock(project.read("kubegraft.lock")).packages)).toEqual(["good"]);
    expect(project.objects().map(({ kind }) => kind)).toContain("ConfigMap");
  });
});

it("check and diff refuse what was put into vendor/ and rendered/", async () => {
  const project = localProject({ a: PLAIN, b: PLAIN, c: PLAIN });
  await project.ok("update");
  const base = new TestProject(undefined, project.files());
  const kubegraft = capped(project);
  const file = (name: string) => `rendered/default/packages/${name}/main/configmap_a.yaml`;

  project.write({ [file("a")]: project.read(file("a")) + bomb() });
  expect((await kubegraft("diff", base.root)).stderr).toContain(over("aliasedValues"));
  truncateSync(project.path(file("b")), 300 * MIB);
  expect((await kubegraft("diff", base.root)).stderr).toContain(over("fileBytes"));
  for (let n = 0; n < 20; n++) sparse(project.path(`vendor/c/${n}`), 100 * MIB);
  const { code, stdout } = await kubegraft("check");
  expect(code).toBe(1);
  for (const limit of ["aliasedValues", "fileBytes", "folderBytes"] as const) expect(stdout).toContain(over(limit));
});

describe.each([
  ["kubegraft.yaml", parseConfig],
  ["kubegraft.lock", parseLock],
])("%s", (name, parse) => {
  it.each([
    ["aliasedValues", bomb()],
    ["yamlBytes", `x-a: &a ${"x".repeat(MIB)}\nx-b: [${Array(9000).fill("*a")}]`],
    ["yamlLevels", deep],
  ] as const)("is refused past the limit %s", (limit, text) => {
    const place = expect.stringMatching(`^${name}:\\d+$`);
    expect(() => parse(text)).toThrow(
      expect.objectContaining({ exitCode: 2, place, message: expect.stringContaining(over(limit)) }),
    );
  });

  it("is not read when it is too large", async () => {
    const project = new TestProject({ packages: {} });
    sparse(project.path(name), 3000 * MIB);
    expect(await capped(project)("check")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`${name}: the file is ${over("settingsBytes")}`),
    });
  });
});

it("stops parsing a small kubegraft.yaml with too many tokens", async () => {
  const project = new TestProject(`x-a: [${"a,".repeat(1.9 * MIB)}]`);
  expect((await capped(project)("check")).stderr).toContain(over("settingsTokens"));
});

it("counts values over all the documents of a package", () => {
  const budget = new YamlBudget();
  const [text, values] = ["0,".repeat(MIB), Array(MIB).fill(0)];
  const read = () => {
    budget.startDocument(text, () => "f");
    budget.spendAll(values);
  };
  for (let n = 0; n < 9; n++) read();
  expect(read).toThrow(over("yamlValues"));
});

it("refuses a patch that copies a file over and over", () => {
  const copies = Array.from({ length: 9999 }, (_, n) => `diff --git a/a b/${n}\ncopy from a\ncopy to ${n}\n`);
  expect(() => applyPatch(patchOf(copies.join("")), treeOf({ a: "x".repeat(MIB) }))).toThrow(over("patchedBytes"));
});

it.each([
  ["runs too long", "setInterval(() => {}, 1000)", 0.2, "did not finish"],
  ["prints too much", "for (;;) try { fs.writeSync(1, Buffer.alloc(2 ** 16)) } catch {}", 150, "more than 256 MiB"],
])("stops a program that %s", async (_, script, timeoutSeconds, message) => {
  await expect(run(process.execPath, ["-e", script], { timeoutSeconds })).rejects.toThrow(message);
});

it("documents every limit", () => {
  const page = readFileSync(join(CHECKOUT, "docs/limits.md"), "utf8");
  for (const limit of Object.keys(LIMITS)) expect(page).toContain(describeLimit(limit as Limit));
});
