// Checks that each node runs on its own.

import { MAX_ROUNDS } from "../../isolation/plan.ts";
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
import { FEWEST_LIKE_RUNS } from "./peers.ts";

/** The work ran to its end on this node alone, so the figures are its own. The cap guards against a bad threshold. */
const MEASURED: readonly string[] = ["ThresholdMissed", "WrongValues"];

export const alone: Method = {
  wantsHelpers: (stage) => helpersWanted(stage) > 0,

  plan(stage) {
    if (stage.rounds >= MAX_ROUNDS) return [];
    const available = stage.nodes.filter(({ unavailable }) => !unavailable);
    const subjects = available.filter((node) => !node.helper && needsRun(resultsOf(node, stage)));
    const helpers = available.filter((node) => node.helper && resultsOf(node, stage).length === 0);
    return [...subjects, ...helpers.slice(0, helpersWanted(stage))].map(({ name }) => [name]);
  },

  conclude(stage) {
    const subjects = stage.nodes.filter(({ helper }) => !helper);
    return { nodes: new Map(subjects.map((node) => [node.name, findingOn(node, stage)])), links: [], untestedLinks: 0 };
  },
};

function resultsOf({ name }: Participant, { results }: Stage): Result[] {
  return results.filter(({ nodes }) => nodes[0] === name);
}

/** A failure that proves nothing by itself, such as a time-out. */
function isDoubtful({ verdict, reason }: Result): boolean {
  return verdict === "Suspect" && !MEASURED.includes(reason);
}

function needsRun(results: readonly Result[]): boolean {
  return results.length === 0 || (results.length === 1 && results.some(isDoubtful));
}

/** Helpers show that the set-up works where no subject has, and give a lone node its peers. */
function helpersWanted(stage: Stage): number {
  const tried = stage.nodes.filter((node) => node.helper && resultsOf(node, stage).length > 0).length;
  const passes = stage.results.filter(({ verdict }) => verdict === "Passed");
  const lacksControl = passes.length === 0 && stage.results.some(isDoubtful);
  const wanted = passes.some(({ lacksPeers }) => lacksPeers) ? FEWEST_LIKE_RUNS - 1 : Number(lacksControl);
  return Math.max(0, wanted - tried);
}

function findingOn(node: Participant, stage: Stage): Finding {
  const results = resultsOf(node, stage);
  const last = results.at(-1);
  if (!last) return skipped(node.obstacle ?? { reason: "NotRun", message: "It was never free for long enough." });
  if (last.verdict === "BadSetup") return citing("Inconclusive", last);
  if (last.verdict === "Passed") {
    const [first = last] = results;
    if (first === last) return passed(node, results);
    return {
      ...citing("Inconclusive", first),
      reason: "Intermittent",
      message: `It passed on the second try. ${first.message}`,
    };
  }
  if (!isDoubtful(last)) return citing("Failed", last);
  if (results.length < 2) return citing("Inconclusive", last);
  if (stage.results.some(({ verdict }) => verdict === "Passed")) return citing("Failed", last);
  const message = `No other node passed, so the set-up may be at fault. ${last.message}`;
  return { ...citing("Inconclusive", last), reason: "NoProvenPeer", message };
}
