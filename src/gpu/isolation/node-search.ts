// Plans the runs that prove nodes good or bad: test each group, split what fails, then pair suspects with partners.

import { groupBy, lowest, split, splitToFit } from "../../base/lists.ts";
import type { NodeEvidence } from "./evidence.ts";
import { pairOf } from "./pairs.ts";
import type { IsolationNode, Runs } from "./problem.ts";

/** A failed run splits into parts of at most six nodes, then three, then one, so round four finds a bad node. */
const FIRST_PART = 6;
const SECOND_PART = 3;

/** How often a node may be paired with another unproven node. */
const BLIND_TRIES = 3;

/** Returns the next runs of the node search, and removes their nodes from `free`. */
export function searchNodes(evidence: NodeEvidence, free: Set<IsolationNode>): Runs {
  const open = [...free].filter((node) => needsRun(evidence, node));
  // Only nodes with the same last run and the same group run together, so that a bad link cannot confuse a split.
  const cells = groupBy(open, ({ name, group }) => `${evidence.trialsOf(name).at(-1)?.id ?? ""}\n${group}`);
  const parts = [...cells.values()].flatMap((cell) => partsOf(cell, evidence));

  const runs = parts.filter((part) => part.length > 1);
  for (const node of runs.flat()) free.delete(node);
  // Nodes under test choose their partners first, because a helper is retested only for their sake.
  const singles = parts
    .filter((part) => part.length === 1)
    .flat()
    .sort((a, b) => Number(a.helper ?? false) - Number(b.helper ?? false));
  const isProven = ({ name }: IsolationNode): boolean => evidence.isProven(name);
  const isFreshHelper = ({ name, helper }: IsolationNode): boolean =>
    helper === true && evidence.trialsOf(name).length === 0;
  const mayTryBlind = (node: IsolationNode): boolean =>
    singles.includes(node) &&
    evidence.trialsOf(node.name).filter(({ nodes }) => nodes.length === 2).length < BLIND_TRIES;

  const pairUp = (nodes: readonly IsolationNode[], qualifies: (partner: IsolationNode) => boolean): void => {
    for (const node of nodes) {
      const partner = free.has(node) && bestPartner(evidence, node, [...free].filter(qualifies));
      if (!partner) continue;
      runs.push([node, partner]);
      free.delete(node);
      free.delete(partner);
    }
  };
  pairUp(singles, (partner) => isProven(partner) || isFreshHelper(partner));
  pairUp(singles.filter(mayTryBlind), mayTryBlind);
  return runs.map((run) => run.map(({ name }) => name));
}

function needsRun(evidence: NodeEvidence, { name, helper }: IsolationNode): boolean {
  if (evidence.isSettled(name)) return false;
  // Keep narrowing a set-up fault for longer if some run has passed, because then it is specific to some nodes.
  if (evidence.trialsOf(name, "void").length >= (evidence.anyProven ? 4 : 2)) return false;
  if (!helper) return true;
  // A helper may have gone bad since its own pass, so a failure beside it counts only once it has passed again.
  const waitsForIt = ({ name: other, helper }: IsolationNode): boolean =>
    !helper && !evidence.isSettled(other) && evidence.trialsOf(other, "fail").some(({ nodes }) => nodes.includes(name));
  return evidence.problem.nodes.some(waitsForIt);
}

function partsOf(cell: IsolationNode[], evidence: NodeEvidence): IsolationNode[][] {
  const untried = cell.every(({ name }) => evidence.trialsOf(name).length === 0);
  if (untried) return splitToFit(cell, evidence.problem.maxNodesPerRun);
  if (cell.length > FIRST_PART) return split(cell, Math.max(3, Math.ceil(cell.length / FIRST_PART)));
  return splitToFit(cell, cell.length > SECOND_PART ? SECOND_PART : 1);
}

/** Returns the partner whose run would reveal the most about the node, and depend the least on an untested link. */
function bestPartner(
  evidence: NodeEvidence,
  node: IsolationNode,
  partners: readonly IsolationNode[],
): IsolationNode | undefined {
  const trials = evidence.trialsOf(node.name);
  const tried = new Set(trials.flatMap(({ nodes }) => (nodes.length === 2 ? nodes : [])));
  const inDoubt = new Set(
    evidence
      .failuresBesideProven(node.name)
      .flatMap((trial) => (trial.nodes.length === 2 ? evidence.doubtfulLinks(trial) : [])),
  );
  const linkTo = ({ group }: IsolationNode): string => pairOf(node.group, group);
  return lowest(
    partners.filter((partner) => partner !== node && !tried.has(partner.name) && !inDoubt.has(linkTo(partner))),
    (partner) => [
      Number(!evidence.isProven(partner.name)),
      Number(partner.group !== node.group),
      Number(!evidence.isCleared(linkTo(partner))),
      trials.filter(({ nodes }) => nodes.includes(partner.name)).length,
      Number(partner.helper === true),
    ],
  );
}
