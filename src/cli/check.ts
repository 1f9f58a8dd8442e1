import type { Command } from "commander";
import { examples, onRun } from "./command.ts";

interface CheckFlags {
  readonly server?: boolean;
  readonly github?: boolean;
}

export function addCheck(program: Command): void {
  const command = program
    .command("check")
    .description("the CI gate: prove that vendor/ and rendered/ are up to date, valid and able to sync")
    .option("--server", "also apply each cluster to a throwaway API server on loopback")
    .option("--github", "also print GitHub annotations (default: when GITHUB_ACTIONS is true)")
    .addHelpText("after", examples("check", "check --server --format json"));
  onRun<CheckFlags>(command, async ({ flags, terminal, read }) => {
    const [{ check }, { reportLines }, { annotations }] = await Promise.all([
      import("../check/check.ts"),
      import("../check/text.ts"),
      import("../check/github.ts"),
    ]);
    const project = await read();
    const report = await check(project, { server: flags.server ?? false });

    if (flags.github ?? process.env.GITHUB_ACTIONS === "true") {
      // GitHub's runner reads annotations from both streams, and JSON must have standard output to itself.
      const print = command.optsWithGlobals().format === "json" ? console.error : console.log;
      for (const line of await annotations(project, report.findings)) print(line);
    }
    terminal.result(report, reportLines(report, { nameClusters: project.clusters.length > 1 }));
    if (report.summary.errors > 0) process.exitCode = 1;
  });
}
