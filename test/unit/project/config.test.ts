import { describe, expect, it } from "vitest";
import { parseConfig } from "../../../src/project/config/parse.ts";
import { formatLock, parseLock } from "../../../src/project/lock.ts";

const PACKAGE = "packages:\n  a:\n    source: { helm: https://example.com, chart: a, version: 1.10 }\n";

function errorOf(parse: () => unknown) {
  try {
    parse();
  } catch (error) {
    return [error.exitCode, error.place, error.message, error.hint].filter(Boolean).join(" | ");
  }
}

describe("kubegraft.yaml", () => {
  it("keeps versions and names as written, and reads values as Helm does", () => {
    const { config } = parseConfig(
      `kubernetes: 1.30\n${PACKAGE}    namespace: no\n    values: { a: 1.10, b: no, c: "no", d: ~, version: 2 }\n`,
    );
    expect(config.kubernetes).toBe("1.30");
    expect(config.packages.a).toMatchObject({
      source: [{ version: "1.10" }],
      namespace: "no",
      values: { a: 1.1, b: false, c: "no", d: null, version: 2 },
    });
  });

  it("takes an empty file, empty settings, and packages named like keys", () => {
    expect(parseConfig("# nothing yet\n").config.packages).toEqual({});
    const { config } = parseConfig(
      "packages:\n  values:\n    source: { local: 1 }\n    values:\nclusters:\n  prod:\n    packages:\n      values:\n",
    );
    expect(config.packages.values?.source).toEqual([{ local: "1" }]);
    expect(config.clusters).toEqual({ prod: { packages: { values: {} } } });
  });

  it.each([
    [
      `${PACKAGE}    namspace: x\n`,
      '2 | kubegraft.yaml:4 | unknown key "namspace" in packages.a | Did you mean "namespace"?',
    ],
    [
      PACKAGE.replace("version", "verison"),
      '2 | kubegraft.yaml:3 | unknown key "verison" in packages.a.source | Did you mean "version"?',
    ],
    [PACKAGE.replace(" chart: a,", ""), "2 | kubegraft.yaml:3 | packages.a.source.chart is missing"],
    [
      PACKAGE.replace("helm:", "hlem:"),
      '2 | kubegraft.yaml:3 | unknown key "hlem" in packages.a.source | Did you mean "helm"?',
    ],
    [
      PACKAGE.replace("helm:", "repository:"),
      "2 | kubegraft.yaml:3 | packages.a.source needs exactly one of helm, oci, git, archive, url, local",
    ],
    [
      "packages:\n  a:\n    sorce: {}\n",
      '2 | kubegraft.yaml:3 | unknown key "sorce" in packages.a | Did you mean "source"?',
    ],
    [
      PACKAGE.replace("  a:", "  a.b:"),
      '2 | kubegraft.yaml:2 | the name "a.b" must be lower-case letters, digits and dashes',
    ],
    [`${PACKAGE}    secrets: vault\n`, "2 | kubegraft.yaml:4 | packages.a.secrets must be one of sops, omit, plain"],
    [
      "packages:\n  a:\n    source:\n      local: a\n      namespace: x\n",
      '2 | kubegraft.yaml:5 | unknown key "namespace" in packages.a.source | It belongs one level up: indent it less.',
    ],
    [`${PACKAGE}    values: [a]\n`, "2 | kubegraft.yaml:4 | packages.a.values must be a map"],
    [
      `${PACKAGE}    prepare:\n      - remove: a\n      - move: { from: a }\n`,
      "2 | kubegraft.yaml:6 | packages.a.prepare.move.to is missing",
    ],
    [`${PACKAGE}  a: {}\n`, '2 | kubegraft.yaml:4 | not valid YAML: the key "a" is written twice'],
    [
      `<<<<<<< HEAD\n${PACKAGE}=======\n>>>>>>> other\n`,
      "2 | kubegraft.yaml:1 | holds git conflict markers | Finish the merge.",
    ],
    ["- a\n", "2 | kubegraft.yaml:1 | the file must be a map"],
  ])("explains what is wrong with %j", (text, message) => {
    expect(errorOf(() => parseConfig(text))).toBe(message);
  });
});

describe("kubegraft.lock", () => {
  const tree = `sha256:${"0".repeat(64)}`;
  const lock = {
    lockVersion: 1,
    kubernetes: "1.30",
    packages: { "123": { sources: [{ origin: "x", version: "1.10", commit: "1".repeat(40), tree }], tree } },
  } as const;

  it("reads back what it wrote, also with CRLF", () => {
    expect(parseLock(formatLock(lock))).toEqual(lock);
    expect(parseLock(formatLock(lock).replaceAll("\n", "\r\n"))).toEqual(lock);
  });

  it("refuses a newer format", () => {
    expect(errorOf(() => parseLock("lockVersion: 2\npackages: []\n"))).toMatch(
      /kubegraft\.lock:1 .* Upgrade kubegraft/,
    );
  });
});
