import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { conclude, MAX_ROUNDS, planRound } from "../../../src/gpu/isolation/plan.ts";

const SEED = 5;
const nameOf = (group, index) => `g${String(group).padStart(2, "0")}-n${String(index).padStart(2, "0")}`;
const groupOf = (name) => name.split("-")[0];

function fleet(sizes, more = {}) {
  return sizes.flatMap((size, group) =>
    Array.from({ length: size }, (_, index) => ({
      name: nameOf(group, index),
      group: groupOf(nameOf(group, 0)),
      ...more,
    })),
  );
}

const helpers = (group, count) =>
  Array.from({ length: count }, (_, index) => ({ name: `${group}-h${index}`, group, helper: true }));

/** Plays the planner against a fleet whose faults only `outcome` knows. */
function isolate(nodes, { bad = [], links = [], pairs = [], outcome, between, maxNodesPerRun = 32 } = {}) {
  const breaks = (run) =>
    run.some((name) => bad.includes(name)) ||
    links.some((link) => link.every((group) => run.some((name) => groupOf(name) === group))) ||
    pairs.some((pair) => pair.every((name) => run.includes(name)));
  const problem = { nodes, trials: [], rounds: 0, maxNodesPerRun };
  for (let runs = planRound(problem); runs.length > 0; runs = planRound(problem)) {
    const usable = new Set(problem.nodes.filter((node) => !node.unavailable).map(({ name }) => name));
    if (!runs.flat().every((name) => usable.delete(name))) throw new Error("a node is in two runs, or is not free");
    if (runs.some(({ length }) => length < 2 || length > maxNodesPerRun)) throw new Error("a run has the wrong size");
    for (const run of runs) {
      const id = `${problem.trials.length}`;
      problem.trials.push({ id, nodes: run, outcome: outcome?.(run, problem) ?? (breaks(run) ? "fail" : "pass") });
    }
    problem.rounds++;
    between?.(problem);
  }
  const { verdicts, links: found, untestedLinks } = conclude(problem);
  const having = (result) => [...verdicts].filter(([, verdict]) => verdict.result === result).map(([name]) => name);
  return {
    rounds: problem.rounds,
    runs: problem.trials.length,
    bad: having("bad").sort(),
    good: having("good"),
    doubts: Object.fromEntries(having("unknown").map((name) => [name, verdicts.get(name).doubt])),
    links: found.map(({ groups, trial }) => (groups.length > 0 ? groups : [...trial.nodes].sort())).sort(),
    untestedLinks,
  };
}

describe("256 nodes in 16 groups", () => {
  const nodes = fleet(Array(16).fill(16));
  const distinct = (count) => fc.uniqueArray(fc.nat(15), { minLength: count, maxLength: count });
  const link = distinct(2).map((groups) => groups.map((group) => groupOf(nameOf(group, 0))).sort());

  it("clears a healthy fleet in two rounds", () => {
    expect(isolate(nodes)).toMatchObject({ rounds: 2, runs: 17, bad: [], doubts: {}, links: [], untestedLinks: 0 });
  });

  it("names five bad nodes, two of them in one group, and the bad link in five rounds, wherever they are", () => {
    const placement = fc.tuple(distinct(4), distinct(2), fc.array(fc.nat(15), { minLength: 3, maxLength: 3 }), link);
    fc.assert(
      fc.property(placement, ([[twice, ...once], both, others, link]) => {
        const bad = [
          ...both.map((index) => nameOf(twice, index)),
          ...once.map((group, at) => nameOf(group, others[at])),
        ];
        const found = isolate(nodes, { bad, links: [link] });
        expect(found).toMatchObject({ bad: bad.sort(), links: [link], untestedLinks: 0 });
        expect(found.good).toHaveLength(251);
        expect(found.rounds).toBeLessThanOrEqual(5);
        expect(found.runs).toBeLessThanOrEqual(100);
      }),
      { seed: SEED, numRuns: 100 },
    );
  });

  it("takes up to seven rounds when all five are in the two groups that the link joins", () => {
    const node = fc.tuple(fc.nat(1), fc.nat(15)).map(([group, index]) => nameOf(group, index));
    fc.assert(
      fc.property(fc.uniqueArray(node, { minLength: 5, maxLength: 5 }), (bad) => {
        const found = isolate(nodes, { bad, links: [["g00", "g01"]] });
        expect(found).toMatchObject({ bad: bad.sort(), links: [["g00", "g01"]], untestedLinks: 0 });
        expect(found.good).toHaveLength(251);
        expect(found.rounds).toBeLessThanOrEqual(7);
      }),
      { seed: SEED, numRuns: 40 },
    );
  });

  it("finds several bad links", () => {
    fc.assert(
      fc.property(fc.uniqueArray(link, { minLength: 2, maxLength: 5, selector: String }), (links) => {
        const found = isolate(nodes, { links });
        expect(found).toMatchObject({ bad: [], links: links.sort(), untestedLinks: 0 });
        expect(found.good).toHaveLength(256);
      }),
      { seed: SEED, numRuns: 20 },
    );
  });

  it("blames nobody when every run fails", () => {
    const found = isolate(nodes, { outcome: () => "fail" });
    expect(found).toMatchObject({ bad: [], good: [], links: [] });
    expect(new Set(Object.values(found.doubts))).toEqual(new Set(["NoProvenPartner"]));
    expect(found.rounds).toBeLessThanOrEqual(6);
  });

  it("gives up on a broken set-up after two rounds", () => {
    const found = isolate(nodes, { outcome: () => "void" });
    expect(found).toMatchObject({ rounds: 2, bad: [], good: [] });
    expect(new Set(Object.values(found.doubts))).toEqual(new Set(["BadSetup"]));
  });

  it("plans the same whatever order the nodes come in", () => {
    const trials = [{ id: "0", nodes: nodes.slice(0, 16).map(({ name }) => name), outcome: "fail" }];
    const problem = { nodes, trials, rounds: 1, maxNodesPerRun: 32 };
    expect(planRound({ ...problem, nodes: nodes.toReversed() })).toEqual(planRound(problem));
  });
});

describe("any fleet", () => {
  const scene = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1, maxLength: 6 }).chain((sizes) => {
    const nodes = fleet(sizes);
    const names = nodes.map(({ name }) => name);
    const two = (from) =>
      from.length < 2 ? fc.constant([]) : fc.subarray(from, { minLength: 2, maxLength: 2 }).map((pair) => [pair]);
    const link = fc.oneof(
      fc.constant({}),
      two([...new Set(names.map(groupOf))]).map((links) => ({ links })),
      two(names).map((pairs) => ({ pairs })),
    );
    return fc.record({
      nodes: fc.constant(nodes),
      bad: fc.oneof(fc.subarray(names, { maxLength: Math.min(3, names.length) }), fc.subarray(names)),
      link,
      maxNodesPerRun: fc.constantFrom(2, 4, 32),
    });
  });

  it("never blames a good node, passes a bad one or reports a good link", () => {
    fc.assert(
      fc.property(scene, ({ nodes, bad, link, maxNodesPerRun }) => {
        const found = isolate(nodes, { bad, ...link, maxNodesPerRun });
        expect(found.bad.filter((name) => !bad.includes(name))).toEqual([]);
        expect(found.good.filter((name) => bad.includes(name))).toEqual([]);
        const real = [...(link.links ?? []), ...(link.pairs ?? [])];
        // Where a group has one good node, a link to that node is the group's link.
        const truthful = [...real, ...real.map((ends) => ends.map(groupOf))].map(String);
        expect(found.links.map(String).filter((ends) => !truthful.includes(ends))).toEqual([]);
      }),
      { seed: SEED, numRuns: 500 },
    );
  });

  it("never blames another for a node that fails now and then", () => {
    fc.assert(
      fc.property(fc.nat(31), fc.infiniteStream(fc.boolean()), (index, coin) => {
        const nodes = fleet([8, 8, 8, 8]);
        const flaky = nodes[index].name;
        const found = isolate(nodes, {
          outcome: (run) => (run.includes(flaky) && coin.next().value ? "fail" : "pass"),
        });
        expect(found.bad.filter((name) => name !== flaky)).toEqual([]);
        expect(found.rounds).toBeLessThan(MAX_ROUNDS);
      }),
      { seed: SEED, numRuns: 200 },
    );
  });

  it.each([
    ["no labels", [100], ["g00-n07", "g00-n70"]],
    ["one group of three", [3], ["g00-n01"]],
    ["groups of one", Array(12).fill(1), ["g03-n00", "g04-n00"]],
    ["groups of two", Array(6).fill(2), ["g00-n00", "g03-n00", "g03-n01"]],
    ["a group that is all bad", [4, 4, 4], fleet([4]).map(({ name }) => name)],
  ])("names the bad nodes with %s", (_, sizes, bad) => {
    const nodes = fleet(sizes);
    const found = isolate(nodes, { bad });
    expect(found).toMatchObject({ bad, links: [] });
    expect(found.good).toHaveLength(nodes.length - bad.length);
  });

  it("cannot tell which of two nodes is bad", () => {
    const { doubts } = isolate(fleet([2]), { bad: ["g00-n00"] });
    expect(doubts).toEqual({ "g00-n00": "NoProvenPartner", "g00-n01": "NoProvenPartner" });
  });

  it("cannot tell a group's only node from its link to the only other group", () => {
    expect(isolate(fleet([1, 4]), { links: [["g00", "g01"]] })).toMatchObject({
      bad: [],
      links: [],
      doubts: { "g00-n00": "NodeOrLink" },
    });
  });

  it("asks a second group before it blames a node that failed across a bad link", () => {
    const found = isolate(fleet([1, 4, 4]), { links: [["g00", "g01"]] });
    expect(found).toMatchObject({ bad: [], links: [["g00", "g01"]] });
    expect(found.good).toHaveLength(9);
  });

  it("narrows a bad link inside a group to its two nodes", () => {
    fc.assert(
      fc.property(fc.uniqueArray(fc.nat(15), { minLength: 2, maxLength: 2 }), (ends) => {
        const pair = ends.map((index) => nameOf(0, index)).sort();
        const found = isolate(fleet([16, 16]), { pairs: [pair] });
        expect(found.links).toEqual([pair]);
        expect(found.good).toHaveLength(32);
      }),
      { seed: SEED, numRuns: 60 },
    );
  });

  it("calls a failure that does not come again intermittent", () => {
    const found = isolate(fleet([4, 4]), { outcome: (_, { trials }) => (trials.length === 0 ? "fail" : "pass") });
    expect(found.doubts).toEqual(Object.fromEntries(fleet([4]).map(({ name }) => [name, "Intermittent"])));
    expect(found).toMatchObject({ bad: [], links: [] });
  });

  it("takes a run's own proof against a node, and tests the others again", () => {
    const found = isolate(fleet([8]), {
      outcome: (run) => (run.includes("g00-n03") ? { faulty: ["g00-n03"] } : "pass"),
    });
    expect(found).toMatchObject({ rounds: 2, runs: 2, bad: ["g00-n03"] });
    expect(found.good).toHaveLength(7);
  });

  it("passes the others when one node's set-up is broken", () => {
    const found = isolate(fleet([16]), { outcome: (run) => (run.includes("g00-n05") ? "void" : "pass") });
    expect(found.doubts).toEqual({ "g00-n05": "BadSetup" });
    expect(found.good).toHaveLength(15);
  });

  it("counts the links that a broken set-up leaves untested", () => {
    const found = isolate(fleet([2, 2]), { outcome: (run) => (new Set(run.map(groupOf)).size > 1 ? "void" : "pass") });
    expect(found).toMatchObject({ rounds: 3, links: [], untestedLinks: 1 });
  });

  it("blames nobody for the failure of a node that has left", () => {
    const between = (problem) => (problem.nodes = problem.nodes.filter(({ name }) => name !== "g00-n02"));
    const found = isolate(fleet([8]), { bad: ["g00-n02"], between });
    expect(found.bad).toEqual([]);
    expect(found.good).toHaveLength(7);
  });
});

describe("a node on its own", () => {
  const lone = fleet([1]);

  it("passes beside one helper, of its own group if there is one", () => {
    const nodes = [...lone, ...helpers("a", 2), ...helpers("g00", 2)];
    expect(planRound({ nodes, trials: [], rounds: 0, maxNodesPerRun: 32 })).toEqual([["g00-n00", "g00-h0"]]);
    expect(isolate(nodes)).toMatchObject({ runs: 1, good: ["g00-n00"] });
  });

  it("is bad once it has failed beside two helpers that pass without it", () => {
    expect(isolate([...lone, ...helpers("g00", 2)], { bad: ["g00-n00"] })).toMatchObject({
      rounds: 3,
      bad: ["g00-n00"],
    });
  });

  it("is not blamed for a helper that has gone bad, which gets no verdict either", () => {
    const found = isolate([...lone, ...helpers("g00", 2)], { bad: ["g00-h0"] });
    expect(found).toMatchObject({ bad: [], good: ["g00-n00"] });
  });

  it("is not blamed for a threshold that the helpers miss as well", () => {
    const { doubts } = isolate([...lone, ...helpers("g00", 4)], { outcome: () => "fail" });
    expect(doubts).toEqual({ "g00-n00": "NoProvenPartner" });
  });

  it("stays unproven with no helper", () => {
    expect(isolate(lone)).toMatchObject({ runs: 0, doubts: { "g00-n00": "NoPartner" } });
  });
});
