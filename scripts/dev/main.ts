import { Command, InvalidArgumentError } from "commander";
import { asUserError, describeError } from "../../src/base/errors.ts";
import { describeNotice } from "../../src/base/notice.ts";
import { Watcher } from "../../src/system/watcher.ts";
import { renderInputs } from "../../src/update/watch.ts";
import { ROOT, SAMPLES } from "./checkout.ts";
import { Deployment } from "./deployment.ts";
import { runLoop } from "./loop.ts";
import { report } from "./report.ts";
import { localTarget, namedTarget } from "./target.ts";

// `process.exit` runs the exit hooks that end every child process, which dying of a signal would not.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(130));

const flags = new Command("make dev ARGS=")
  .description("Keep a cluster's CRDs, controller, agents and samples in step with this checkout.")
  .option("--context <name>", "work on this kube context instead of a local control plane", named)
  .option("--allow-breaking", "with --context: apply a CRD although it can break stored objects")
  .option("--nodes <count>", "simulated GPU nodes, from 1 to 16", nodeCount, 4)
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts<{ context?: string; allowBreaking?: boolean; nodes: number }>();

try {
  const watcher = await Watcher.start(ROOT, ["src", SAMPLES, ...renderInputs(ROOT)], (notice) =>
    report("warning", describeNotice(notice)),
  );
  const target = flags.context === undefined ? await localTarget(flags.nodes) : namedTarget(flags.context);
  report("cluster", target.directions);
  await runLoop(watcher, new Deployment(target, flags.context === undefined || flags.allowBreaking === true));
} catch (thrown) {
  const error = asUserError(thrown);
  console.error(describeError(error));
  process.exit(error.exitCode);
}

/** Refuses an empty context name, so that an unset shell variable cannot select the current cluster. */
function named(text: string): string {
  if (text === "") throw new InvalidArgumentError("Name a context.");
  return text;
}

function nodeCount(text: string): number {
  if (!/^([1-9]|1[0-6])$/.test(text)) throw new InvalidArgumentError("Give a number from 1 to 16.");
  return Number(text);
}
