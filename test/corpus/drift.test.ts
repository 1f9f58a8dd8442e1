import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { changedPaths, type Tree } from "../../src/base/tree.ts";
import { applyPatch, carryPatch } from "../../src/patch/index.ts";
import { withoutLayout } from "../../src/patch/text/words.ts";
import { listFolder, readTree } from "../../src/system/files.ts";
import { carryInProcess, readDriftCases, scoreOf, wasCarried } from "../support/drift.ts";
import { textsOf } from "../support/folders.ts";
import { describeShared, shared } from "../support/shared.ts";
import { carried, carryAndCheck, conflict, patchOf } from "../unit/patch/support.ts";

/** Returns a tree's lines in a form that ignores their order, their spacing and a final newline. */
const linesOf = (tree: Tree) =>
  Object.entries(textsOf(tree))
    .flatMap(([path, text]) =>
      text
        .trimEnd()
        .split("\n")
        .map((line) => `${path} ${line.replace(/\s/g, "")}`),
    )
    .sort();

/** Returns a tree's words in a form that ignores their order and all layout. */
const wordsOf = (tree: Tree) =>
  withoutLayout(Object.values(textsOf(tree)).join("\n"))
    .split(" ")
    .sort();

/** Counts how many more times each word occurs in `after` than in `before`. */
function growth(before: Tree, after: Tree) {
  const counts = new Map<string, number>();
  for (const [tree, step] of [[before, -1] as const, [after, 1] as const]) {
    for (const word of wordsOf(tree)) counts.set(word, (counts.get(word) ?? 0) + step);
  }
  return new Map([...counts].filter(([, count]) => count !== 0));
}

describeShared("real chart upgrades", () => {
  const run = () =>
    readDriftCases().map((drift) => {
      const patch = patchOf(drift.patch);
      const first = carried(applyPatch(patch, drift.before));
      const result = carryAndCheck(patch, drift.before, drift.after);
      return {
        ...drift,
        first,
        verdict: result.verdict,
        tree: result.verdict === "conflict" ? undefined : result.tree,
      };
    });
  let results: ReturnType<typeof run> | undefined;
  const all = () => (results ??= run());

  it("apply as written on a first update", () => {
    expect(all().filter(({ first }) => first.rewritten || first.verdict === "upstream")).toEqual([]);
  });

  it("give the maintainers' bytes in at least 72 of 86", () => {
    const scores = all()
      .filter(wasCarried)
      .map((drift) => scoreOf(drift, drift.tree));
    expect(scores).toHaveLength(86);
    expect(scores.filter((score) => score === "right").length).toBeGreaterThanOrEqual(72);
  });

  it("otherwise stop, or differ only in whitespace and order", () => {
    for (const { id, tree, expected } of all().filter(wasCarried)) {
      // In this case, upstream joined two lines that the patch replaces, and the maintainers took the joined form.
      const formOf = id === "rancher-monitoring-prometheus-servicemonitor-45.31.1-to-57.0.3" ? wordsOf : linesOf;
      if (tree) expect(formOf(tree), id).toEqual(formOf(expected));
    }
  });

  it("retire the 7 patches absorbed in the same words, and stop at the other 3", () => {
    const absorbed = all().filter(({ outcome }) => outcome === "absorbed");
    expect(absorbed.map(({ verdict }) => verdict).sort()).toEqual([
      ...Array(3).fill("conflict"),
      ...Array(7).fill("upstream"),
    ]);
  });

  it("add and remove the same words as before where the maintainers changed their minds", () => {
    for (const drift of all().filter((drift) => !wasCarried(drift))) {
      const { id, before, first, after, tree } = drift;
      if (tree && scoreOf(drift, tree) === "other") {
        expect(growth(after, tree), id).toEqual(growth(before, first.tree));
      }
    }
  });
});

describeShared("more real chart upgrades", () => {
  const run = () => readDriftCases("drift-2").map((drift) => ({ ...drift, tree: carryInProcess(drift) }));
  let results: ReturnType<typeof run> | undefined;
  const all = () => (results ??= run());

  it("give the maintainers' bytes in at least 30 of 46", () => {
    const scores = all()
      .filter(wasCarried)
      .map((drift) => scoreOf(drift, drift.tree));
    expect(scores).toHaveLength(46);
    expect(scores.filter((score) => score === "right").length).toBeGreaterThanOrEqual(30);
  });

  it("otherwise stop, or differ only in whitespace and order", () => {
    for (const { id, tree, expected } of all().filter(wasCarried)) {
      if (tree) expect(linesOf(tree), id).toEqual(linesOf(expected));
    }
  });

  it("add and remove the same words as before where the maintainers changed their minds", () => {
    for (const { id, patch, before, after, tree } of all().filter((drift) => !wasCarried(drift))) {
      const first = carried(applyPatch(patchOf(patch), before));
      if (tree) expect(growth(after, tree), id).toEqual(growth(before, first.tree));
    }
  });

  it("give the maintainers' README where the patch replaces it and wins", () => {
    const forks = all().filter(({ expected }) => textsOf(expected)["README.md"]?.startsWith("# longhorn-crd"));
    expect(
      forks.map((drift) => [drift.tree, scoreOf(drift, carryInProcess(drift, "# This patch wins conflicts.\n"))]),
    ).toEqual(Array(3).fill([undefined, "right"]));
  });
});

describeShared("real operators", () => {
  const version = (operator: string, name: string) => readTree(shared("operators", operator, name));
  const read = (operator: string, name: string) =>
    patchOf(readFileSync(shared("operators", operator, "patches", name)));

  it("Grafana's patch goes through every version", () => {
    const folders = listFolder(shared("operators/grafana-operator/upstream")).map(({ name }) => name);
    let patch = read("grafana-operator", "package-relative/startupProbe.diff");
    let [before, tree]: (Tree | undefined)[] = [];
    for (const name of folders.sort((a, b) => a.localeCompare(b, "en", { numeric: true }))) {
      const after = version("grafana-operator", `upstream/${name}`);
      const result = carried(carryPatch(patch, before, after).result);
      expect(result.rerooted).toBe(before ? undefined : "charts/grafana-operator");
      [patch, before, tree] = [{ ...patch, data: result.rewritten ?? patch.data }, after, result.tree];
    }
    expect(tree).toEqual(new Map([...(before ?? []), ...version("grafana-operator", "expected/v5.13.0")]));
  });

  const cdi = (name: string) => version("kubevirt-cdi-operator", name);
  const cdiPatch = (name: string) => read("kubevirt-cdi-operator", `repo-relative/${name}.diff`);

  it("CDI's patch goes from v1.64.0 to v1.66.0, where a second joins it", () => {
    const first = carried(applyPatch(cdiPatch("startupProbe"), cdi("upstream/v1.64.0")));
    expect(first.rerooted).toBe("packages/system/kubevirt-cdi-operator");
    expect(changedPaths(first.tree, cdi("expected/v1.64.0"))).toEqual([]);

    const probe = carryPatch(patchOf(first.rewritten ?? ""), cdi("upstream/v1.64.0"), cdi("upstream/v1.66.0"));
    const { tree } = carried(probe.result);
    expect(changedPaths(tree, cdi("expected/v1.66.0"))).toEqual([]);

    const both = carried(carryPatch(cdiPatch("tolerations"), probe.patchedBefore, tree).result);
    expect(changedPaths(both.tree, cdi("expected/v1.66.0-with-tolerations"))).toEqual([]);
  });

  it("CDI's patch stops on v1.62.0, which lacks its anchor", () => {
    const { message } = conflict(applyPatch(cdiPatch("startupProbe"), cdi("upstream/v1.62.0")));
    expect(message).toMatch(/^fix.diff: templates\/cdi-operator.yaml, hunk 1: does not fit/);
    const downgrade = carryPatch(cdiPatch("startupProbe"), cdi("upstream/v1.64.0"), cdi("upstream/v1.62.0"));
    expect(downgrade.result.verdict).toBe("conflict");
  });
});
