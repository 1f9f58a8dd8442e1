// Files as people really save them.
import { readFileSync, writeFileSync } from "node:fs";
import { beforeAll, describe, expect, it, vi } from "vitest";
import { decodeYaml } from "../../../src/objects/decode-yaml.ts";
import { readDocuments } from "../../../src/objects/read-yaml.ts";
import { applyPatch } from "../../../src/patch/index.ts";
import { parseObjectPatches } from "../../../src/patch/object/parse.ts";
import { parseConfig } from "../../../src/project/config/parse.ts";
import { changeProject } from "../../../src/project/project.ts";
import { add } from "../../../src/scaffold/add.ts";
import { update } from "../../../src/update/update.ts";
import { chartFiles } from "../../support/archives.ts";
import { tempFolder, treeOf } from "../../support/folders.ts";
import { TestProject } from "../../support/project.ts";
import { tool } from "../../support/readers.ts";
import { patchOf } from "../../unit/patch/support.ts";

const quiet = () => {};
const FORMS = {
  "a BOM and CRLF": (text: string) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`),
  "CR alone": (text: string) => Buffer.from(text.replaceAll("\n", "\r")),
  "UTF-16": (text: string) => Buffer.from(`\ufeff${text}`, "utf16le"),
  "Windows-1252 in a comment": (text: string) => Buffer.from(`# café\n${text}`, "latin1"),
};
const head = (name: string) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n  namespace: old\n`;
const FILES = {
  "kubegraft.yaml": `packages:
  chart:
    source: { local: chart }
    valuesFiles: values.yaml
  plain:
    source: { local: plain }
    prepare:
      - moveNamespace: { from: old, to: new }
`,
  "values.yaml": "script: |\n  one\n  two\n",
  "plain/all.yaml": `${head("a")}---\n${head("b")}`,
  "patches/plain/p.yaml": "target: { name: b }\npatch: |\n  data:\n    added: x\n",
};

beforeAll(async () => {
  await tool("helm");
  vi.stubEnv("KUBEGRAFT_CACHE", tempFolder());
});

async function rendered(save: (text: string) => Buffer) {
  const project = new TestProject(undefined, FILES);
  project.replace("chart", chartFiles("a", "1.0.0", { "templates/v.yaml": `${head("v")}data: {{ toJson .Values }}` }));
  for (const [path, text] of Object.entries(FILES)) writeFileSync(project.path(path), save(text));
  const reports = await changeProject(project.root, quiet, (opened) => update(opened, { render: true }));
  expect(reports.map(({ error }) => error)).toEqual([undefined, undefined]);
  return project.files("rendered");
}

describe.each(Object.entries(FORMS))("with %s", (_, save) => {
  it("every kind of YAML file reads like a clean one", async () => {
    expect(await rendered(save)).toEqual(await rendered(Buffer.from));
  });

  it("kubegraft.yaml stays that way when a package is added", async () => {
    const project = new TestProject();
    writeFileSync(project.path("kubegraft.yaml"), save("packages:\n"));
    await changeProject(project.root, quiet, async (opened) => add(opened, "a", { source: { local: "a" } }));
    expect(readFileSync(project.path("kubegraft.yaml"))).toEqual(
      save("packages:\n  a:\n    source:\n      local: a\n"),
    );
  });
});

const read = (data: Buffer) =>
  readDocuments(
    decodeYaml(data, (line) => `f:${line}`),
    "f",
  );

it.each([
  [Buffer.from("a: 1\nb: café\n", "latin1"), "f:2", /not UTF-8/],
  [Buffer.from("a: |\n  # café\n", "latin1"), "f:2", /not UTF-8/],
  [Buffer.from("a: |\n# b\nc: 'x # café'\n", "latin1"), "f:3", /not UTF-8/],
  [Buffer.from("a: 1\n", "utf16le"), "f:1", /UTF-16 with no byte-order mark/],
  [Buffer.from("a:\n\u00a0\u00a0b: 1\n"), "f:2", /no-break spaces/],
])("refuses bytes rather than change a value (%#)", (data, place, message) => {
  expect(() => read(data)).toThrow(expect.objectContaining({ place, message: expect.stringMatching(message) }));
});

it("leaves no-break spaces in text alone", () => {
  expect(read(Buffer.from("a: |\n  \u00a0b: 1\n"))[0]?.value).toEqual({ a: "\u00a0b: 1\n" });
});

it.each([
  ["```yaml\na: 1\n```\n", /Markdown/],
  ["a:\u00a01\nb: 2\n", /no-break/],
])("names what pasting left in %j", (text, hint) => {
  for (const parse of [() => read(Buffer.from(text)), () => parseConfig(text)])
    expect(parse).toThrow(expect.objectContaining({ hint: expect.stringMatching(hint) }));
});

it("refuses a text patch whose lines end in CR alone, as git does", () => {
  expect(() => applyPatch(patchOf("--- a/f\r+++ b/f\r@@ -1 +1 @@\r-a\r+b\r"), treeOf({ f: "a\n" }))).toThrow(
    /CR alone/,
  );
});

describe("a mistyped key names its line and the right key", () => {
  /** Each key in turn gains a letter. The user's own names start with `my`. */
  function slips(text: string) {
    return [...text.matchAll(/\b(?!my)[a-z]\w+(?=:\s)/gi)].map(({ 0: key, index }) => ({
      key,
      text: `${text.slice(0, index + 1)}q${text.slice(index + 1)}`,
      line: text.slice(0, index).split("\n").length,
    }));
  }
  const expectSlips = (text: string, file: string, parse: (text: string) => unknown) => {
    parse(text);
    for (const slip of slips(text)) {
      const expected = { place: `${file}:${slip.line}`, hint: `Did you mean "${slip.key}"?` };
      expect.soft(() => parse(slip.text), slip.key).toThrow(expect.objectContaining(expected));
    }
  };

  it("at any depth of kubegraft.yaml", () => {
    const text = `kubernetes: "1.34"
packages:
  my-a:
    source:
      - git: https://example.com/a
        tagPrefix: v
      - local: a
        into: b
    prepare:
      - replace:
          files: a
          text: b
          with: c
      - dropObjects:
          kind: Job
clusters:
  mycluster:
    packages:
      my-a:
        namespace: a
    runtime:
      agent: true
runtime:
  baseImage: node:22
flux:
  sourceKind: Bucket
argo:
  repo: a
sops:
  age: a
waivers:
  - rule: schema
    object: Job/a
    reason: a
`;
    expectSlips(text, "kubegraft.yaml", parseConfig);
  });

  it("in each shape of object patch", () => {
    const text = `patches:
  - target:
      kind: Job
      labelSelector: a=b
    options:
      allowNameChange: true
    patch: |
      - op: move
        from: /a
        path: /b
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: a
`;
    expectSlips(text, "p.yaml", (each) => parseObjectPatches(each, "p.yaml"));
  });
});
