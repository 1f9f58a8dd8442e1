// Preloaded into the agent. Sends it SIGKILL when it is about to save its state for the KILL_AT-th time: the step
// before has then been taken, and the journal does not know.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

const { renameSync } = fs;
let left = Number(process.env.KILL_AT);
fs.renameSync = (from, to) => {
  if (to.endsWith("/state.json") && --left === 0) process.kill(process.pid, "SIGKILL");
  renameSync(from, to);
};
syncBuiltinESMExports();
