import { expect, it } from "vitest";
import { treeDigest } from "../../src/base/tree.ts";
import { carryPatch } from "../../src/patch/index.ts";
import { readDriftCases, updateThroughCli } from "../support/drift.ts";
import { describeShared } from "../support/shared.ts";
import { patchOf } from "../unit/patch/support.ts";

describeShared("real chart upgrades through `update --no-render`", () => {
  it("give the engine's verdict and files in every case", async () => {
    const cases = readDriftCases();
    const results = await updateThroughCli(cases);
    expect(results.map(({ verdict, tree }, at) => [cases[at]?.id, verdict, tree && treeDigest(tree)])).toEqual(
      cases.map(({ id, patch, before, after }) => {
        const { result } = carryPatch(patchOf(patch), before, after);
        return [id, result.verdict, result.verdict === "conflict" ? undefined : treeDigest(result.tree)];
      }),
    );
  });
});
