// Checks that run across nodes: turns results into the terms of fault isolation, and its verdicts into words.

import { conclude, planRound } from "../../isolation/plan.ts";
import type { Doubt, NodeVerdict, Problem, Trial } from "../../isolation/problem.ts";
import {
  citing,
  type Finding,
  type Method,
  type Participant,
  passed,
  type Result,
  type Stage,
  skipped,
} from "./cohort.ts";

const DOUBTS: Record<Exclude<Doubt, "BadSetup">, string> = {
  NoPartner: "No idle node could join it in a check across nodes.",
  NoProvenPartner: "It failed, but not beside enough nodes that are known to be good.",
  NodeOrLink: "It failed, but one bad link would explain that as well.",
  Intermittent: "It passed, and was also in a failure that nothing explains.",
};

export const across: Method = {
  wantsHelpers: () => true,
  plan: (stage) => planRound(problemOf(stage)),

  conclude(stage) {
    const { verdicts, links, untestedLinks } = conclude(problemOf(stage));
    const findings = stage.nodes.flatMap((node) => {
      const verdict = verdicts.get(node.name);
      return verdict ? [[node.name, findingOn(node, verdict, stage)] as const] : [];
    });
    return {
      nodes: new Map(findings),
      links: links.map(({ groups, trial }) => ({ groups, nodes: [...trial.nodes], run: trial.id })),
      untestedLinks,
    };
  },
};

function problemOf({ nodes, results, rounds, isolation }: Stage): Problem {
  const trials = results.map((result) => ({ id: result.run, nodes: result.nodes, outcome: outcomeOf(result) }));
  return { nodes, trials, rounds, maxNodesPerRun: isolation.maxNodesPerRun };
}

function outcomeOf({ verdict, faultyNodes = [] }: Result): Trial["outcome"] {
  if (verdict === "Passed") return "pass";
  if (verdict === "BadSetup") return "void";
  return verdict === "Faulty" && faultyNodes.length > 0 ? { faulty: faultyNodes } : "fail";
}

function findingOn(node: Participant, verdict: NodeVerdict, { results, isolation }: Stage): Finding {
  if (verdict.result === "good")
    return passed(
      node,
      results.filter(({ verdict, nodes }) => verdict === "Passed" && nodes.includes(node.name)),
    );
  const evidence = results.find(({ run }) => run === verdict.trial?.id);
  if (verdict.result === "bad") {
    const failed = citing("Failed", evidence as Result);
    return evidence?.verdict === "Faulty"
      ? failed
      : { ...failed, message: `It fails beside proven nodes. ${failed.message}` };
  }

  const { doubt } = verdict;
  if (!evidence && node.obstacle) return skipped(node.obstacle);
  const neverFailed = node.lastReason === undefined || node.lastReason === "NoPartner";
  if (doubt === "NoPartner" && isolation.withoutPartner === "Pass" && neverFailed) return { message: DOUBTS.NoPartner };
  if (doubt === "BadSetup") return citing("Inconclusive", evidence as Result);
  const message = [DOUBTS[doubt], evidence?.message].filter(Boolean).join(" ");
  return { result: "Inconclusive", reason: doubt, message, run: evidence?.run };
}
