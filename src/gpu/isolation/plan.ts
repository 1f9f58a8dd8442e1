// Fault isolation: from runs of several nodes that only pass or fail, it works out which nodes and links are bad. Call
// `planRound` until it returns no runs, then `conclude`. Both are pure.

import { compareText } from "../../base/text.ts";
import { NodeEvidence } from "./evidence.ts";
import { type LinkEvidence, weighLinks } from "./link-evidence.ts";
import { searchLinks } from "./link-search.ts";
import { searchNodes } from "./node-search.ts";
import type { IsolationConclusion, IsolationProblem, NodeVerdict, Runs } from "./problem.ts";

/** This limit ends a search that has too few good nodes, or results that contradict each other. */
export const MAX_ROUNDS = 20;

/** Returns the next round's runs, which share no node. It returns none once nothing more can be learnt. */
export function planRound(problem: IsolationProblem): Runs {
  if (problem.rounds >= MAX_ROUNDS) return [];
  const evidence = new NodeEvidence(problem);
  const free = new Set(problem.nodes.filter((node) => !node.unavailable).sort((a, b) => compareText(a.name, b.name)));
  const forNodes = searchNodes(evidence, free);
  return [...forNodes, ...searchLinks(evidence, weighLinks(evidence), free)];
}

/** Returns what the trials prove. A node that they do not prove good or bad is `unknown`. */
export function conclude(problem: IsolationProblem): IsolationConclusion {
  const evidence = new NodeEvidence(problem);
  const links = weighLinks(evidence);
  const subjects = problem.nodes.filter(({ helper }) => !helper);
  return {
    verdicts: new Map(subjects.map(({ name }) => [name, verdictOn(name, evidence, links)])),
    links: links.faults,
    untestedLinks: links.openLinks.size,
  };
}

function verdictOn(name: string, evidence: NodeEvidence, { unexplained }: LinkEvidence): NodeVerdict {
  const conviction = evidence.conviction(name);
  if (conviction) return { result: "bad", trial: conviction };
  if (evidence.isProven(name)) {
    const trial = unexplained.find(({ nodes }) => nodes.includes(name));
    return trial ? { result: "unknown", doubt: "Intermittent", trial } : { result: "good" };
  }
  const last = evidence.trialsOf(name).at(-1);
  if (!last) return { result: "unknown", doubt: "NoPartner", trial: undefined };
  if (last.outcome === "void") return { result: "unknown", doubt: "BadSetup", trial: last };
  const besideProven = evidence.failuresBesideProven(name).at(-1);
  return { result: "unknown", doubt: besideProven ? "NodeOrLink" : "NoProvenPartner", trial: besideProven ?? last };
}
