import fc from "fast-check";
import { describe, expect, it } from "vitest";
import YAML from "yaml";
import { PositionedYaml } from "../../../src/objects/positions.ts";
import { readDocuments } from "../../../src/objects/read-yaml.ts";
import { troublesKustomize, writeYaml } from "../../../src/objects/write-yaml.ts";
import { writtenLineOf } from "../../../src/objects/written-line.ts";
import { tempFolder } from "../../support/folders.ts";
import { seeded } from "../../support/fuzz.ts";
import { kustomizeBuild, objectsWithHelm, readWithHelm } from "../../support/readers.ts";

const read = (text: string) => readDocuments(text, "file.yaml")[0]?.value;
// Helm's `fromYaml` holds every number as a double.
const asJson = (value) => JSON.parse(JSON.stringify(value, (_, v) => (typeof v === "bigint" ? Number(v) : v)));
const joined = (parts: string[], maxLength: number) =>
  fc.string({ unit: fc.constantFrom(...parts), minLength: 1, maxLength });

const numberLike = joined(
  [..."0011789_.eE+-:xXoObBfF", "0x", "0o", "0b", "18446744073709551615", "922337203685477580"],
  6,
);
const awkward = fc.oneof(
  numberLike,
  fc.constantFrom(
    ..."y N yes on OFF true null ~ = << . .inf .NaN e1000 E1 12:30 00:11:22:33:44:55 2024-01-02 2024-01-02T03:04:05Z".split(
      " ",
    ),
    ..."-E0 0644 0o644 0X1F 1e_3 100m 1Gi --- ... - -a --a ./a __proto__ constructor".split(" "),
    "",
    "k".repeat(1100),
  ),
  joined([..." \n\n\t\r:#-?,[]{}&*!|>'\"%@`\\aa/$é😀", "\u0085", "\u2028", "\u00a0", "\ufeff", "\x7f", "\0", "---"], 8),
  joined([..."  \n\n\ta#"], 8),
  fc.string({ unit: "binary", maxLength: 4 }),
);

describe("reading", () => {
  it("resolves plain scalars as Helm does", async () => {
    const words =
      "y Y yEs On OFF nULL ~ = . e1000 12:30 1:30.5 2024-01-02 2024-01-02T03:04:05Z 0644 0899 1e999 .5_0 <<";
    const texts = [...words.split(" "), ...fc.sample(numberLike, seeded(1, 4000))]
      .filter((text) => !/:$|^-$/.test(text))
      .map((text) => `v: ${text}\n`);
    const byHelm = await readWithHelm(texts);
    // JSON has no negative zero.
    for (const [index, text] of texts.entries()) expect(asJson(read(text)), text).toEqual(asJson(byHelm[index]));
  });

  it("reads merges, tags, keys and continuations as Helm does", async () => {
    const texts = [
      "a: &a {p: 1, q: 1}\nv: {p: 2, <<: *a, q: 3}",
      "a: &a {p: 1}\nv:\n  p: 2\n  !!merge <<: *a",
      "a: &a {p: 1}\nb: &b {p: 2, q: 2}\nv: {<<: [*a, *b]}",
      'v: {"<<": {a: 1}}',
      "v: [a,\nb]",
      'v: "a\nb"',
      'v: "a\u0085b"',
      "v: [!!binary aGk=, !!str 1, !!int '3', !!float 1, !!bool yes, !!null ~, !custom 5, !!timestamp 2024-01-02]",
      "on: 1\n0x10: 2\n1.50: 3\nv:\nw: {a: null}",
      "v: {constructor: x, __proto__: z}",
      "v: {a: one, a: two}",
      `a: &a x\nv: [${Array(150).fill("*a")}]`,
      "v: |\r\n  a\r\n  b\r\n",
      "v:\n- args:\n  - \n- name: b",
      "v:\n- - - # none\n\n  # b\n  -\r\n- c",
      "v:\n- a: |\n    - \n- 'b\n  -\n - c'\n- d\n  -\n- e",
      "v: !\nw: [! , a]",
      "v: !!int\n  0x10",
    ];
    const byHelm = await readWithHelm(texts);
    for (const [index, text] of texts.entries()) expect(asJson(read(text)), text).toEqual(byHelm[index]);
  });

  it("keeps 64-bit integers exact", () => {
    expect(writeYaml(read("a: 9007199254740993\nb: 9223372036854775807"))).toBe(
      "a: 9007199254740993\nb: 9223372036854775807\n",
    );
  });

  it("names a repeated key", () => {
    expect(readDocuments("m:\n  a/b: 1\n  'a/b': 2\n", "f")).toEqual([
      { value: { m: { "a/b": 2 } }, line: 1, duplicateKey: "a/b" },
    ]);
  });

  it("skips empty documents, a BOM and directives, and counts lines", () => {
    const documents = readDocuments("\uFEFF%YAML 1.2\r\n---\r\n# only a comment\r\n--- # next\r\na: 1\r\n---\r\n", "f");
    expect(documents).toEqual([{ value: { a: 1 }, line: 4 }]);
  });

  it.each(["v: !!str\n  010", "v: a: b", "v: [a", "v:\n\ta: 1", "v: .nan", "v: {{ .Values.x }}", "v: 'a\u2028  b'"])(
    "refuses %j, naming the line",
    (text) => {
      expect(() => readDocuments(`a: 1\n---\n${text}`, "f.yaml")).toThrow(
        expect.objectContaining({ code: "invalid-yaml", place: expect.stringMatching(/^f\.yaml:[2-5]$/) }),
      );
    },
  );

  it("refuses an alias bomb", () => {
    const levels = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`);
    expect(() => read(["a0: &a0 x", ...levels].join("\n"))).toThrow(/what aliases or copies expand to/);
  });
});

describe("writing", () => {
  const leaf = fc.oneof(
    { weight: 6, arbitrary: awkward },
    fc.constantFrom(null, true, false, 1e21, 1e-7),
    fc.integer(),
    fc.double({ noNaN: true, noDefaultInfinity: true }).map((n) => n + 0),
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      leaf,
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(awkward, tie("value"), { maxKeys: 3 }),
    ),
  }));
  const objects = fc
    .sample(fc.array(value, { minLength: 8, maxLength: 8 }), seeded(2, 500))
    .map((spec, index) =>
      asJson({ apiVersion: "example.com/v1", kind: "Sample", metadata: { name: `s${1_000_000 + index}` }, spec }),
    );
  const texts = objects.map(writeYaml);

  it("round-trips awkward values through our reader and readers of YAML 1.1 and 1.2", () => {
    for (const [index, text] of texts.entries()) {
      expect(read(text), text).toEqual(objects[index]);
      expect(YAML.parse(text, { version: "1.2" }), text).toEqual(objects[index]);
      // Unlike the specification, Helm and kustomize, this library takes `-E0` for a float.
      if (!/ -e[-+]?\d+:?($| )/im.test(text))
        expect(YAML.parse(text, { version: "1.1" }), text).toEqual(objects[index]);
    }
  });

  it("lays them out so that a field's line is found without parsing", () => {
    const pathsIn = (value, path = []) => [
      path,
      ...Object.entries(typeof value === "object" ? (value ?? {}) : {}).flatMap(([key, child]) =>
        pathsIn(child, [...path, Array.isArray(value) ? Number(key) : key]),
      ),
    ];
    for (const [index, text] of texts.slice(0, texts.length / 5).entries()) {
      if (/^[ -]*\? /m.test(text)) continue;
      const [lines, parsed] = [text.split("\n"), new PositionedYaml(text, String)];
      for (const path of pathsIn(objects[index]).filter((each) => !each.includes("<<")))
        expect(writtenLineOf(lines, path), `${path} in\n${text}`).toBe(parsed.lineOf(path));
      expect(writtenLineOf(lines, ["metadata", "spec"])).toBeUndefined();
    }
    expect(writtenLineOf(["a:", "- b: 1", "  c:", "    - 2"], ["a", 0])).toBeUndefined();
  });

  it("round-trips them through Helm", async () => {
    expect(await readWithHelm(texts)).toEqual(objects);
  });

  it("round-trips them through kustomize, but for what it cannot print however it is written", async () => {
    const printable = objects.filter((object) => !troublesKustomize(writeYaml(object)));
    expect(printable.length).toBeGreaterThan(100);
    const folder = tempFolder({
      "all.yaml": printable.map(writeYaml).join("---\n"),
      "kustomization.yaml": "resources: [all.yaml]\n",
    });
    expect(await objectsWithHelm(await kustomizeBuild(folder))).toEqual(printable);
  });

  it("writes what released versions wrote, since stored records are digests of it", () => {
    expect(writeYaml(["-e1", "e1", "--a", "1Gi", "1.5Gi", "a b", 1e21, "\n x\n\n", {}])).toBe(
      '- -e1\n- "e1"\n- --a\n- 1Gi\n- "1.5Gi"\n- a b\n- 1.0e+21\n- |2+\n\n   x\n\n- {}\n',
    );
  });

  it("writes the identity first, then sorted keys, with scripts as blocks", () => {
    const object = { data: { b: "x\ny\n", a: "0o17" }, metadata: { name: "n1" }, kind: "ConfigMap", apiVersion: "v1" };
    expect(writeYaml(object)).toBe(
      'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: n1\ndata:\n  a: "0o17"\n  b: |\n    x\n    y\n',
    );
  });
});
