// Counts the edits to real templates that a generated upgrade misplaces or loses without a stop, and fails if there is
// one. `TRIES` and `SEED` change the run, and `SHOW="needless stop"` prints the trials with that outcome.
import { existsSync } from "node:fs";
import { groupBy } from "../../src/base/lists.ts";
import { SHARED } from "../../test/support/checkout.ts";
import { describeTrial, type Outcome, runTrials, type Trial } from "../../test/support/mutation/trials.ts";

const { TRIES = "5000", SEED = "1", SHOW } = process.env;
const OUTCOMES: readonly Outcome[] = ["right", "conflict", "right stop", "needless stop", "wrong"];

function printRow(name: string, trials: readonly Trial[]): void {
  const counts = OUTCOMES.map((wanted) => trials.filter(({ outcome }) => outcome === wanted).length);
  const planted = trials.flatMap((trial) => trial.planted);
  const missed = planted.filter((isStopped) => !isStopped).length;
  console.log(`| ${[name, trials.length, ...counts, `${missed} of ${planted.length}`].join(" | ")} |`);
}

if (existsSync(SHARED)) {
  const trials = await runTrials(Number(TRIES), Number(SEED));
  const failures = trials.filter(({ outcome, planted }) => outcome === "wrong" || planted.includes(false));
  for (const trial of [...failures, ...trials.filter(({ outcome }) => outcome === SHOW)]) {
    console.log(`${trial.outcome}: ${describeTrial(trial)}`);
  }
  console.log(`Edits carried over generated upgrades, seed ${SEED}\n`);
  console.log(`| Edit | Tries | ${OUTCOMES.join(" | ")} | planted faults missed |\n|---|${"--:|".repeat(7)}`);
  for (const [edit, ofEdit] of groupBy(trials, ({ scenario }) => scenario.edit)) printRow(edit, ofEdit);
  printRow("all", trials);
  if (failures.length > 0) process.exitCode = 1;
} else {
  console.log("Skipping the mutation benchmark: ../shared is absent.");
}
