// Preloaded into the agent. Sends it SIGKILL the first time that it is about to save each step of its journal: the step
// has then been taken, and the journal does not know. The file KILLS lists those steps.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

const { renameSync } = fs;
fs.renameSync = (from, to) => {
  if (to.endsWith("/state.json")) killOnceAt(stepOf(JSON.parse(fs.readFileSync(from, "utf8"))));
  renameSync(from, to);
};
syncBuiltinESMExports();

function stepOf({ journal }) {
  if (!journal) return "outcome";
  return `${journal.undoing ? "back" : "step"} ${journal.done}${journal.rebootingFrom ? " rebooting" : ""}`;
}

function killOnceAt(step) {
  if (fs.readFileSync(process.env.KILLS, "utf8").split("\n").includes(step)) return;
  fs.appendFileSync(process.env.KILLS, `${step}\n`);
  process.kill(process.pid, "SIGKILL");
}
