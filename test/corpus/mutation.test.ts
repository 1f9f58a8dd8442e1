import { expect, it } from "vitest";
import { seeded } from "../support/fuzz.ts";
import { describeTrial, runTrials } from "../support/mutation/trials.ts";
import { describeShared } from "../support/shared.ts";

// scripts/bench/mutation.ts runs this at full size, on more charts.
describeShared("small edits to real templates, over generated upgrades", () => {
  it("are never misplaced or lost without a stop, and are rarely stopped without need", async () => {
    const { seed, numRuns } = seeded(1, 100);
    const trials = await runTrials(numRuns, seed, ["kube-ovn", "victoria-metrics-k8s-stack"]);
    const having = (wanted: string) => trials.filter(({ outcome }) => outcome === wanted);

    expect(having("wrong").map(describeTrial)).toEqual([]);
    expect(trials.filter(({ planted }) => planted.includes(false)).map(describeTrial)).toEqual([]);
    expect(having("right").length).toBeGreaterThan(numRuns / 2);
    expect(having("needless stop").length).toBeLessThan(numRuns / 25);
  });
});
