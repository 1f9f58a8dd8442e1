// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the variables of a replace step
import { describe, expect, test } from "vitest";
import { UsageError } from "../../../src/base/errors.ts";
import { prepareTree, validateStep } from "../../../src/prepare/index.ts";
import type { PrepareStep, PrepareStepOf } from "../../../src/project/config/upstream.ts";
import { chartFiles, under } from "../../support/archives.ts";
import { prepared, refusal } from "./preparing.ts";

describe("paths", () => {
  const files = { "a.md": "1", "crds/x.yaml": "2", "crds/v1/y.yaml": "3", "t/.keep": "4" };

  test.each<[PrepareStep, string]>([
    [{ remove: ["crds/", "./a.md"] }, "t/.keep"],
    [{ remove: ["**/*.yaml", "t/*"] }, "a.md"],
    [{ remove: ["**/v1"] }, "a.md crds/x.yaml t/.keep"],
    [{ move: { from: "a.md", to: "b.md" } }, "b.md crds/v1/y.yaml crds/x.yaml t/.keep"],
    [{ move: { from: "a.md", to: "t" } }, "crds/v1/y.yaml crds/x.yaml t/.keep t/a.md"],
    [{ move: { from: "crds", to: "." } }, "a.md t/.keep v1/y.yaml x.yaml"],
    [{ move: { from: "crds/**/y.*", to: "t" } }, "a.md crds/x.yaml t/.keep t/v1/y.yaml"],
    [{ copy: { from: "a.md", to: "new/" } }, "a.md crds/v1/y.yaml crds/x.yaml new/a.md t/.keep"],
  ])("%j leaves %s", (step, paths) => {
    expect(Object.keys(prepared(files, step)).sort().join(" ")).toBe(paths);
  });

  test("matching nothing names the step and near matches", () => {
    expect(refusal(files, { remove: ["a.md"] }, { remove: ["t", "y.yaml"] })).toBe(
      "prepare step 2 (remove): y.yaml matches no file\nThe nearest are crds/v1/y.yaml.",
    );
  });

  test("overwriting and leaving the package are refused", () => {
    expect(refusal(files, { copy: { from: "a.md", to: "t/.keep" } })).toContain("would overwrite t/.keep");
    expect(refusal(files, { move: { from: "a.md", to: "../a.md" } })).toContain("outside its package");
    expect(() => validateStep({ remove: ["/a"] })).toThrow(UsageError);
  });
});

describe("subcharts", () => {
  const db = "  - name: db # why\n    version: 1.10\n\n    tags:\n      - x\n";
  const cache = '  - { name: cache, version: "2" }\n';
  const chart = (first: string, second: string) =>
    `\uFEFFname:   app\ndependencies:\n${first}\n  # The cache\n${second}# End\nversion: 1.0\n`.replaceAll(
      "\n",
      "\r\n",
    );
  const files = {
    "Chart.yaml": chart(db, cache),
    "Chart.lock": "dependencies:\n- name: db\n  version: 1.10.0\n- name: cache\n  version: 2.0.0\ndigest: x\n",
    "charts/cache-2.0.0.tgz": "packed",
    ...under("charts/db", chartFiles("db", "1.10.0")),
  };

  test.each<PrepareStep>([{ removeSubchart: ["db"] }, { remove: ["charts/db"] }])(
    "%j keeps every other byte",
    (step) => {
      expect(prepared(files, step)).toEqual({
        "Chart.yaml": chart("", cache),
        "Chart.lock": "dependencies:\n- name: cache\n  version: 2.0.0\ndigest: x\n",
        "charts/cache-2.0.0.tgz": "packed",
      });
    },
  );

  test.each<PrepareStep>([{ removeSubchart: ["cache", "db"] }, { remove: ["charts"] }])(
    "%j removes them all",
    (step) => {
      expect(prepared(files, step)).toEqual({
        "Chart.yaml": chart("", ""),
        "Chart.lock": "dependencies:\ndigest: x\n",
      });
    },
  );

  test("removing part of one keeps it declared", () => {
    expect(prepared(files, { remove: ["charts/db/templates"] })["Chart.yaml"]).toBe(files["Chart.yaml"]);
  });

  test("an alias goes alone, and a nested subchart by its path", () => {
    const aliased = {
      "Chart.yaml": "dependencies: [{name: db, alias: a}, {name: db, alias: b}]\n",
      "charts/db/Chart.yaml": "name: db\n",
      "charts/db/charts/lib/Chart.yaml": "name: lib\n",
    };
    expect(prepared(aliased, { removeSubchart: ["b", "db/lib"] })).toEqual({
      "Chart.yaml": "dependencies: [{name: db, alias: a}]\n",
      "charts/db/Chart.yaml": "name: db\n",
    });
    expect(prepared(aliased, { removeSubchart: ["db"] })).toEqual({ "Chart.yaml": "dependencies: []\n" });
  });

  test("an unknown one is an error", () => {
    expect(refusal(files, { removeSubchart: ["cahce"] })).toContain('Did you mean "cache"?');
  });
});

describe("replace", () => {
  const step = (settings: Omit<PrepareStepOf<"replace">["replace"], "files">): PrepareStep => ({
    replace: { files: ["a"], ...settings },
  });
  const chart = { "Chart.yaml": "appVersion: 1.10\n" };

  test.each([
    ["a.b axb", { text: "a.b", with: "$& $1" }, "$& $1 axb"],
    ["tag: x\ntag: y\n", { regex: "^(tag: ).*$", with: "$1${version}", count: 2 }, "tag: 1.2.3\ntag: 1.2.3\n"],
    ["ab", { regex: "(?<one>a)(x)?", with: "$<one>${1}0$2$$$&" }, "aa0$ab"],
    ["x", { text: "x", with: "${appVersion} $${version} ${HOME}" }, "1.10 ${version} ${HOME}"],
    ["\uFEFFa\r\nb\r\n", { regex: "^a\nb$", with: "c\nd" }, "\uFEFFc\r\nd\r\n"],
    ["a\r\nb\n", { text: "b", with: "c" }, "a\r\nc\n"],
  ])("%j with %j", (before, settings, after) => {
    expect(prepared({ ...chart, a: before }, step(settings)).a).toBe(after);
  });

  test.each(["latin1", "utf16le"] as const)("a %s file keeps its encoding and mode", (encoding) => {
    const file = (text: string) => ({
      data: Buffer.from((encoding === "latin1" ? "" : "\uFEFF") + text, encoding),
      executable: true,
    });
    expect(prepareTree(new Map([["a", file("é x")]]), [step({ text: "x", with: "y" })]).get("a")).toEqual(file("é y"));
  });

  test.each([
    [{ text: "image: old", with: "" }, 'The nearest lines are "image: new"'],
    [{ text: "e", with: "", count: 1 }, "expected 1 match, found 2 in a"],
    [{ regex: "(", with: "" }, "Invalid regular expression"],
    [{ regex: "new", with: "$1" }, "no such group"],
    [{ text: "new", with: "${appVersion}" }, "has no appVersion"],
  ])("%j is an error", (settings, message) => {
    expect(refusal({ a: "  image: new\n" }, step(settings))).toContain(message);
  });
});
