// `make test-engines` runs this file. It installs the tools, and then runs vitest in a network namespace of its own.

import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { messageOf } from "../../src/base/errors.ts";
import { describeNotice } from "../../src/base/notice.ts";
import { findTool, type ToolName } from "../../src/system/tools/find.ts";
import { describePrograms } from "./programs.ts";

const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
const TOOLS: readonly ToolName[] = [
  "helm",
  "kustomize",
  "sops",
  "etcd",
  "kube-apiserver",
  "kube-controller-manager",
  "kube-scheduler",
];

try {
  for (const line of describePrograms()) console.log(line);
  for (const name of TOOLS) await findTool(name, (notice) => console.error(describeNotice(notice)));
  process.exitCode = runIsolated(process.argv.slice(2));
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}

function runIsolated(args: readonly string[]): number {
  const unshare = process.getuid?.() === 0 ? ["-n"] : ["-n", "-r"];
  const vitest = ["node_modules/.bin/vitest", "run", "--config", "vitest.engines.config.ts", ...args];
  const script = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"';
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/_proxy$/i.test(name)));
  const { status, error } = spawnSync("unshare", [...unshare, "sh", "-c", script, "sh", ...vitest], {
    cwd: CHECKOUT,
    env,
    stdio: "inherit",
  });
  if (error) throw new Error(`The engine tests need Linux, with \`unshare\` and \`ip\`: ${error.message}`);
  return status ?? 1;
}
