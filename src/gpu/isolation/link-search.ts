// Plans the runs that find a bad link between good nodes.

import { groupBy } from "../../base/lists.ts";
import { cover } from "./cover.ts";
import type { NodeEvidence } from "./evidence.ts";
import { holds, type LinkEvidence, linksBetweenGroups, passedTogether } from "./link-evidence.ts";
import { endsOf, type NamePair, pairsAmong } from "./pairs.ts";
import type { IsolationNode, Runs, Trial } from "./problem.ts";

/** The search between groups sizes its runs so as to finish in this round. */
const TARGET_ROUNDS = 5;
/** From the target round on, open links are tested one by one if there are at most this many. */
const FEW_LINKS = 32;
/** The search gives up on a link or a set of nodes after this many runs that had a set-up fault. */
const VOID_TRIES = 2;

export function searchLinks(evidence: NodeEvidence, links: LinkEvidence, free: ReadonlySet<IsolationNode>): Runs {
  const idle = new Set([...free].map(({ name }) => name).filter((name) => evidence.isProven(name)));
  const runs: Runs = [];
  for (const trial of links.unexplained) {
    if (linksBetweenGroups(evidence, trial).length > 0) continue;
    const planned = withinFailure(evidence, links, trial, idle);
    for (const name of planned.flat()) idle.delete(name);
    runs.push(...planned);
  }
  return [...runs, ...betweenGroups(evidence, links, idle)];
}

/** Each group sends its good node with the fewest failures, so that a flaky node does not look like a bad link. */
function betweenGroups(evidence: NodeEvidence, { openLinks, badLinks }: LinkEvidence, idle: ReadonlySet<string>): Runs {
  const { trials, rounds, maxNodesPerRun } = evidence.problem;
  const voided = trials.filter(({ outcome }) => outcome === "void").map((trial) => evidence.doubtfulLinks(trial));
  const open = [...openLinks]
    .filter(([link]) => voided.filter((crossed) => crossed.includes(link)).length < VOID_TRIES)
    .sort(([, a], [, b]) => (a === b ? 0 : a - b));
  const width = linksPerRun(
    open.length,
    TARGET_ROUNDS - rounds,
    open.some(([, candidates]) => candidates < Infinity),
  );
  const troubles = (name: string): number => evidence.trialsOf(name).length - evidence.trialsOf(name, "pass").length;
  return cover({
    open: new Map(open.map(([link, candidates]) => [link, Math.min(width, Math.ceil(candidates / 2))])),
    barred: badLinks,
    nodes: groupBy(
      [...idle].sort((a, b) => troubles(a) - troubles(b)),
      (name) => evidence.groupOf(name),
    ),
    maxNodesPerRun,
  });
}

/** Returns how many open links one run may cover. That shrinks by the same factor each round, down to one. */
function linksPerRun(open: number, roundsLeft: number, suspected: boolean): number {
  // One run of everything clears a healthy fleet. Try that if a round is spare, or the target is out of reach anyway.
  if (!suspected && (roundsLeft > 3 || roundsLeft < 2)) return Infinity;
  if (roundsLeft < 2) return open <= FEW_LINKS ? 1 : Math.ceil(open / 8);
  return Math.ceil(open ** ((roundsLeft - 1) / roundsLeft));
}

/** Repeats a failure that no link between groups explains. If it fails again, narrows it down to two nodes. */
function withinFailure(evidence: NodeEvidence, links: LinkEvidence, { nodes }: Trial, idle: ReadonlySet<string>): Runs {
  const voids = (names: readonly string[]): number =>
    evidence.trialsOf(names[0] ?? "", "void").filter((trial) => holds(trial, names)).length;
  const isOpen = (names: readonly string[]): boolean => !passedTogether(evidence, names) && voids(names) < VOID_TRIES;
  if (!isOpen(nodes)) return [];
  if (links.failuresHolding(nodes).length < 2) return nodes.every((name) => idle.has(name)) ? [[...nodes]] : [];

  const open: NamePair[] = pairsAmong(nodes).filter((pair) => isOpen(endsOf(pair)));
  return cover({
    open: new Map(open.map((pair) => [pair, Math.ceil(open.length / 4)])),
    barred: new Set(),
    nodes: new Map(nodes.filter((name) => idle.has(name)).map((name) => [name, [name]])),
    maxNodesPerRun: evidence.problem.maxNodesPerRun,
  });
}
