import { splitToFit } from "../../base/lists.ts";
import { compareText } from "../../base/text.ts";
import type { NodeEvidence } from "./evidence.ts";
import { endsOf, type NamePair, pairsAmong } from "./pairs.ts";
import type { LinkFault, Trial } from "./problem.ts";

/** What is known of the links, from the runs whose nodes are all good. */
export interface LinkEvidence {
  readonly faults: LinkFault[];
  /** The faults between groups. */
  readonly badLinks: ReadonlySet<NamePair>;
  /** The pairs of groups still to test. Each maps to the fewest suspect links in any failure that crossed it. */
  readonly openLinks: ReadonlyMap<NamePair, number>;
  /** The failures that no known fault explains, leaving out any that contains a smaller one. */
  readonly unexplained: Trial[];
  /** Returns the failed runs of good nodes that included all of these nodes. */
  failuresHolding(nodes: readonly string[]): Trial[];
}

export function weighLinks(evidence: NodeEvidence): LinkEvidence {
  const failures = evidence.problem.trials.filter(
    ({ outcome, nodes }) => outcome === "fail" && nodes.every((name) => evidence.isProven(name)),
  );
  const failuresHolding = (nodes: readonly string[]): Trial[] => failures.filter((trial) => holds(trial, nodes));
  const crossed = new Map(failures.map((trial) => [trial, linksBetweenGroups(evidence, trial)]));

  // A link is bad if a run of just two good nodes failed across it, it was in another failure too, and it never passed.
  const faults = new Map<string, LinkFault>();
  const badLinks = new Set<NamePair>();
  for (const trial of failures.filter(({ nodes }) => nodes.length === 2)) {
    const [link] = crossed.get(trial) ?? [];
    if (link !== undefined) {
      if (failures.filter((other) => crossed.get(other)?.includes(link)).length < 2) continue;
      badLinks.add(link);
      faults.set(`groups ${link}`, { groups: endsOf(link), trial });
    } else if (failuresHolding(trial.nodes).length >= 2 && !passedTogether(evidence, trial.nodes)) {
      faults.set(`nodes ${pairsAmong(trial.nodes)}`, { groups: [], trial });
    }
  }

  const badPairs = [...faults.values()].filter(({ groups }) => groups.length === 0).map(({ trial }) => trial.nodes);
  const unsolved = failures.filter(
    (trial) => !crossed.get(trial)?.some((link) => badLinks.has(link)) && !badPairs.some((pair) => holds(trial, pair)),
  );
  const openLinks = new Map(linksToTest(evidence).map((link) => [link, Infinity]));
  for (const links of unsolved.map((trial) => crossed.get(trial) ?? []))
    for (const link of links) openLinks.set(link, Math.min(openLinks.get(link) ?? Infinity, links.length));
  for (const link of badLinks) openLinks.delete(link);

  const unexplained = unsolved.filter(
    (trial) => !unsolved.some(({ nodes }) => nodes.length < trial.nodes.length && holds(trial, nodes)),
  );
  return { faults: [...faults.values()], badLinks, openLinks, unexplained, failuresHolding };
}

export function holds(trial: Trial, nodes: readonly string[]): boolean {
  return nodes.every((name) => trial.nodes.includes(name));
}

export function passedTogether(evidence: NodeEvidence, nodes: readonly string[]): boolean {
  return evidence.trialsOf(nodes[0] ?? "", "pass").some((trial) => holds(trial, nodes));
}

/** The uncleared links of a trial that join two groups. */
export function linksBetweenGroups(evidence: NodeEvidence, trial: Trial): NamePair[] {
  return evidence.doubtfulLinks(trial).filter((link) => new Set(endsOf(link)).size === 2);
}

/** Returns the untested pairs among groups that fit into one run. A large fleet has too many pairs to test all. */
function linksToTest(evidence: NodeEvidence): NamePair[] {
  const { nodes, maxNodesPerRun } = evidence.problem;
  const subjects = nodes.filter(({ helper }) => !helper);
  const groups = [...new Set(subjects.map(({ group }) => group))].sort(compareText);
  const proven = new Set(subjects.filter(({ name }) => evidence.isProven(name)).map(({ group }) => group));
  return splitToFit(groups, maxNodesPerRun)
    .flatMap((neighbours) => pairsAmong(neighbours.filter((group) => proven.has(group))))
    .filter((link) => !evidence.isCleared(link));
}
