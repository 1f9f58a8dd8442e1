import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { diffEmbedded } from "../../../src/review/changes/embedded.ts";
import { annotated, crd, deployment, object } from "../../support/manifests.ts";
import { rendered, reviewOf, set } from "../../support/reviewing.ts";

const SEEDED = { seed: 7, numRuns: 300 };
const CONTAINER = "spec.template.spec.containers.0";
const fieldsOf = async (before, after) => (await reviewOf([before], [after])).changes[0].fields;
const file = (text: string) => object("ConfigMap", "c", { data: { file: text } });

describe("fields", () => {
  const app = deployment("app");
  const env = (...names: string[]) =>
    set(
      app,
      `${CONTAINER}.env`,
      names.map((name) => ({ name: name[0], value: name })),
    );

  it("match list items by their keys", async () => {
    expect(await fieldsOf(env("a1", "b1"), env("c1", "a1", "b2"))).toEqual([
      {
        path: "spec.template.spec.containers[name=main].env[name=b].value",
        change: "changed",
        before: "b1",
        after: "b2",
      },
      {
        path: "spec.template.spec.containers[name=main].env[name=c]",
        change: "added",
        after: { name: "c", value: "c1" },
      },
    ]);
    expect(await fieldsOf(env("a", "b"), env("b", "a"))).toMatchObject([
      { change: "reordered", after: ["name=b", "name=a"] },
    ]);
  });

  it("match a flag with its earlier value", async () => {
    const args = (...given: string[]) => set(app, `${CONTAINER}.args`, given);
    expect(await fieldsOf(args("run", "--level=1"), args("run", "--new", "--level=2"))).toMatchObject([
      { change: "added", after: "--new" },
      { change: "changed", before: "--level=1", after: "--level=2" },
    ]);
  });

  it("tell a string from a number, and keep large integers", async () => {
    const text = (a: string, b: string) => ({
      "rendered/default/packages/app/main/w.yaml": `apiVersion: a/v1\nkind: W\nmetadata: {name: w}\na: ${a}\nb: ${b}\n`,
    });
    const result = await reviewOf(text("1", "9007199254740993"), text('"1"', "9007199254740995"));
    expect(result.text).toContain('! a: 1 → "1"\n  ! b: 9007199254740993 → 9007199254740995');
  });

  it("ignore how a file is saved", async () => {
    const path = "rendered/default/packages/app/main/c.yaml";
    const plain = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\ndata:\n  a: |\n    x\n";
    const saved = `\uFEFF# note\n${plain.replace("kind: ConfigMap", 'kind: "ConfigMap"  ')}`.replaceAll("\n", "\r\n");
    expect((await reviewOf({ [path]: plain }, { [path]: saved })).changes).toEqual([]);
  });

  it("show where two long values differ", async () => {
    const { text } = await reviewOf([file(`${"x".repeat(5000)}old`)], [file(`${"x".repeat(5000)}new`)]);
    expect(text).toMatch(/- +…x{30}old\n +\+ +…x{30}new/);
  });
});

describe("embedded text", () => {
  it("is compared by line, under its YAML keys", () => {
    const yaml = (port: number) => `a: 1\nserver:\n  tls: {}\n  x: 1\n  y: 2\n  http:\n    port: ${port}\nb: 2\n`;
    expect(diffEmbedded(yaml(80), yaml(81))).toEqual([
      "@@ line 7, in server.http",
      "    y: 2",
      "    http:",
      "-     port: 80",
      "+     port: 81",
      "  b: 2",
    ]);
  });

  it("is laid out first where it is JSON", () => {
    const changed = diffEmbedded(
      '{"p":[{"id":9007199254740993,"t":"a,b"}]}',
      '{ "p": [{"id":9007199254740995,"t":"a,b"}] }',
    );
    expect(changed?.filter((line) => /^[-+@]/.test(line))).toEqual([
      "@@ line 4, in p",
      '-       "id": 9007199254740993',
      '+       "id": 9007199254740995',
    ]);
    expect(diffEmbedded('{"a":[]}', '{\n  "a": [ ]\n}')).toEqual(["  (the same JSON, laid out differently)"]);
  });

  it("gives hunks that turn the old text into the new", () => {
    const lines = fc.array(fc.constantFrom("a", "b", "c", "", "  d: 1", "@@"), {
      minLength: 2,
      maxLength: 30,
      size: "max",
    });
    fc.assert(
      fc.property(lines, lines, (before, after) => {
        const rebuilt = [...before];
        let at = 0;
        const diff = diffEmbedded(`${before.join("\n")}\n`, `${after.join("\n")}\n`) ?? [];
        for (const [index, line] of diff.entries()) {
          if (line.startsWith("@@"))
            at = Number(/\d+/.exec(line)) - diff.slice(index).findIndex((each) => /^[-+]/.test(each));
          else if (line.startsWith("+")) rebuilt.splice(at++, 0, line.slice(2));
          else expect(line.startsWith("-") ? rebuilt.splice(at, 1)[0] : rebuilt[at++]).toBe(line.slice(2));
        }
        expect(rebuilt).toEqual(after);
      }),
      SEEDED,
    );
  });
});

describe("churn", () => {
  const stamped = (name: string, version: string, labels = {}) =>
    object(
      "Service",
      name,
      {},
      { labels: { "helm.sh/chart": `app-${version}`, "app.kubernetes.io/version": version, ...labels } },
    );

  it("is one line for the package", async () => {
    const { text, changes } = await reviewOf(
      [stamped("a", "1.0"), stamped("b", "1.0")],
      [stamped("a", "2.0"), stamped("b", "2.0")],
    );
    expect(text.split("Details\n")[1]).toBe(
      "app: folded in 2 objects: 4 fields (app.kubernetes.io/version and helm.sh/chart)",
    );
    expect(changes).toMatchObject([
      { name: "a", fields: [] },
      { name: "b", fields: [] },
    ]);
  });

  it.each(["pod-security.kubernetes.io/enforce-version", "release", "example.com/min-tls-version", "istio.io/rev"])(
    "does not take in %s",
    async (key) => {
      expect(await fieldsOf(stamped("a", "1", { [key]: "1.2" }), stamped("a", "2", { [key]: "1.3" }))).toMatchObject([
        { after: "1.3" },
      ]);
    },
  );

  it("never takes in a selector", async () => {
    const selecting = (version: string) =>
      object("Service", "s", { spec: { selector: { "app.kubernetes.io/version": version } } });
    expect(await fieldsOf(selecting("1"), selecting("2"))).toHaveLength(1);
  });
});

describe("a Secret's values", () => {
  const secret = (value: string, fields = {}) =>
    object("Secret", "s", { data: { a: value }, stringData: { b: `line\n${value}\n` }, ...fields });
  const lastApplied = (value: string) =>
    annotated(secret("x"), { "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify(secret(value)) });
  const wrapping = (inner: object) => object("Widget", "w", { spec: { resources: [inner] } });

  it.each([
    ["changed", [secret("hunter1")], [secret("hunter2")]],
    ["added", [], [secret("hunter2")]],
    ["removed", [secret("hunter1")], []],
    ["losing its keys", [secret("hunter1")], [object("Secret", "s")]],
    ["immutable", [secret("hunter1", { immutable: true })], [secret("hunter2", { immutable: true })]],
    ["misshapen", [secret("x", { data: "hunter1" })], [secret("x", { data: ["hunter2"] })]],
    ["in kubectl's annotation", [lastApplied("hunter1")], [lastApplied("hunter2")]],
    [
      "in kubectl's annotation, where there were none",
      [set(secret("x"), "metadata.annotations", null)],
      [lastApplied("hunter2")],
    ],
    [
      "in another tool's copy of the object",
      [],
      [annotated(secret("x"), { "kapp.k14s.io/original": JSON.stringify(secret("hunter2")) })],
    ],
    ["encrypted by sops", [], [secret("ENC[hunter2]", { sops: { mac: "hunter3", age: [{ enc: "hunter4" }] } })]],
    ["inside another object", [wrapping(secret("hunter1"))], [wrapping(secret("hunter2"))]],
    ["inside a new object", [], [wrapping(secret("hunter2"))]],
    ["inside text", [file("kind: Secret\ndata:\n  a: hunter1\n")], [file("kind: Secret\ndata:\n  a: hunter2\n")]],
    ["a private key elsewhere", [], [file("-----BEGIN PRIVATE KEY-----\nhunter2\n")]],
  ])("are in no format: %s", async (_, before, after) => {
    const result = await reviewOf(before, after);
    expect(result.changes).toHaveLength(1);
    expect(JSON.stringify(result)).not.toContain("hunter");
  });

  it("leave their keys to be named", async () => {
    expect((await reviewOf([secret("1")], [secret("2")])).text).toContain("! data.a: changed, value hidden");
  });
});

it("summarises a CRD as fields added, removed and tightened", async () => {
  const widget = (properties: object) => crd("Widget", { schema: { properties: { spec: { properties } } } });
  const { text, packages } = await reviewOf(
    [widget({ gone: {}, size: { description: "a" } })],
    [widget({ fresh: { properties: { inner: {} } }, size: { description: "b", maximum: 3 } })],
  );
  expect(packages[0].crds).toEqual(["Widget: 1 field added, 1 removed, 1 tightened"]);
  expect(text).toContain("- removed   spec.gone\n  ! tightened spec.size: gains maximum 3\n  + added     spec.fresh\n");
  expect(text).toContain("1 CRD rewording");
});

it("follows images through tags, digests, variables and registries", async () => {
  const running = (image: string, operand: string) =>
    deployment("app", { containers: [{ name: "main", image, env: [{ name: "OPERAND_IMAGE", value: operand }] }] });
  const { packages } = await reviewOf(
    [running("a.example.com:5000/app", "example.com/db:1")],
    [running("b.example.com/app:2", "example.com/db@sha256:ab")],
  );
  expect(packages[0].images).toEqual([
    { repository: "b.example.com/app", previousRepository: "a.example.com:5000/app", from: "latest", to: "2" },
    { repository: "example.com/db", from: "1", to: "sha256:ab" },
  ]);
});

it("shows once what is the same on several clusters", async () => {
  const everywhere = (...texts: string[]) =>
    Object.assign({}, ...texts.map((text, index) => rendered([file(text)], { cluster: `c${index}` })));
  const { changes, text } = await reviewOf(
    everywhere("old", "old", "old", "old"),
    everywhere("new", "other", "new", "old"),
  );
  expect(changes).toMatchObject([
    { cluster: "c0", clusters: ["c0", "c2"] },
    { cluster: "c1", clusters: ["c1"] },
  ]);
  expect(text.match(/file: old → new/g)).toHaveLength(1);
  expect(text).toContain("ConfigMap c: changed on c0 and c2");
});

it("shows once a change whose clusters differ only in checksums, or in lines that it leaves alone", async () => {
  const side = (version: string) =>
    Object.assign(
      {},
      ...["prod", "staging"].map((cluster) => {
        const app = deployment("app", { containers: [{ name: "main", image: `app:${version}` }] });
        const stamped = set(app, "spec.template.metadata.annotations.checksum/secret", cluster + version);
        return rendered([stamped, file(`name: ${cluster}\na\nb\nc\nversion: ${version}\n`)], { cluster });
      }),
    );
  const { changes } = await reviewOf(side("1"), side("2"));
  expect(changes.map(({ clusters }) => clusters.join())).toEqual(["prod,staging", "prod,staging"]);
});

describe("every changed field", () => {
  const KEYS = [
    "name",
    "env",
    "containers",
    "metadata",
    "labels",
    "annotations",
    "a",
    "b.c",
    "helm.sh/chart",
    "checksum/x",
    "version",
    "__proto__",
  ];
  const map = (values, keys = KEYS) =>
    fc.array(fc.tuple(fc.constantFrom(...keys), values), { maxLength: 4 }).map(Object.fromEntries);
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom("x", "y", "1", "--f=1", "a\nb\n", 1, true, null),
      map(tie("value")),
      fc.array(tie("value"), { maxLength: 4 }),
    ),
  }));
  const stamps = map(fc.constantFrom("1", "2"));
  const resource = fc
    .tuple(fc.constantFrom("Deployment", "ConfigMap", "Widget"), map(value), stamps, stamps)
    .map(([name, spec, labels, annotations]) => object(name, "it", { spec }, { labels, annotations }));
  const leavesOf = (given, path: string[] = []): string[][] =>
    typeof given === "object" && given !== null
      ? Object.entries(given).flatMap(([key, each]) => leavesOf(each, [...path, key]))
      : [path];
  const at = (given, path: string[]) => path.reduce((parent, key) => parent[key], given);
  const countFolded = (text: string) => Number(/folded in .*: (\d+) field/.exec(text)?.[1] ?? 0);

  it("is printed or counted in the folded line", async () => {
    await fc.assert(
      fc.asyncProperty(resource, fc.array(fc.nat(), { minLength: 1, maxLength: 6 }), async (before, picks) => {
        const after = JSON.parse(JSON.stringify(before));
        const leaves = leavesOf(before).filter((path) => path.length > 2 || path[0] === "spec");
        fc.pre(leaves.length > 0);
        // Each edit leaves a mark that nothing else has.
        const marks = [...new Set(picks.map((pick) => pick % leaves.length))].map((index) => {
          const path = leaves[index];
          Object.defineProperty(at(after, path.slice(0, -1)), path.at(-1), { value: `9mark${index}x` });
          return `9mark${index}x`;
        });
        const { text, markdown, changes } = await reviewOf([before], [after]);
        const folded = changes[0].folded.map((field) => field.after);
        for (const output of [text, markdown]) {
          expect(marks.filter((mark) => !output.includes(mark) && !folded.includes(mark))).toEqual([]);
          expect(countFolded(output)).toBe(folded.length);
        }
      }),
      SEEDED,
    );
  });

  it("is in the report, whatever is added, removed or moved", async () => {
    const tally = (...values) =>
      values
        .flatMap((given) => (given === undefined ? [] : leavesOf(given).map((path) => JSON.stringify(at(given, path)))))
        .sort();
    await fc.assert(
      fc.asyncProperty(resource, resource, async (before, other) => {
        const after = { ...other, apiVersion: before.apiVersion, kind: before.kind };
        const { changes } = await reviewOf([before], [after]);
        const reported = changes.flatMap(({ fields, folded }) => [...fields, ...folded]);
        expect(reported.length > 0).toBe(!isDeepStrictEqual(before, after));
        // The old values plus the added ones must equal the new values plus the removed ones.
        const edits = reported.filter(({ change }) => change !== "reordered");
        expect(tally(before, ...edits.map((field) => field.after))).toEqual(
          tally(after, ...edits.map((field) => field.before)),
        );
      }),
      SEEDED,
    );
  });
});
