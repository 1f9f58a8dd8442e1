// Preloaded into the CLI. Sends it SIGKILL just before its Nth change to a file below KILL_ROOT.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

let left = Number(process.env.KILL_AT);
for (const name of ["writeFileSync", "renameSync", "linkSync", "unlinkSync", "rmdirSync"]) {
  const real = fs[name];
  fs[name] = (path, ...rest) => {
    if (String(path).startsWith(process.env.KILL_ROOT) && --left === 0) process.kill(process.pid, "SIGKILL");
    return real(path, ...rest);
  };
}
syncBuiltinESMExports();
