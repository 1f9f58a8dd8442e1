// `make test-node` runs this file. It downloads what the test needs, then runs test.ts without a network.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { asUserError } from "../../src/base/errors.ts";
import { readOptions } from "./options.ts";
import { gatherParts } from "./parts.ts";
import { requireMachine } from "./programs.ts";

try {
  readOptions();
  await requireMachine();
  await gatherParts();
} catch (error) {
  const { message, hint = "" } = asUserError(error);
  console.error(`error: ${message}\n${hint}`);
  process.exit(2);
}

const test = [process.execPath, ...process.execArgv, fileURLToPath(new URL("test.ts", import.meta.url))];
const child = spawn("unshare", ["--net", ...test, ...process.argv.slice(2)], { stdio: "inherit" });
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
const [code] = await once(child, "exit");
process.exit(code ?? 1);
