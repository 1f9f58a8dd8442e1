import type { Command } from "commander";
import { examples, onRun } from "./command.ts";

export function addCheck(program: Command): void {
  const command = program
    .command("check")
    .description("the CI gate: prove that vendor/ and rendered/ are up to date, valid and able to sync")
    .option("--server", "also apply each cluster to a throwaway API server on loopback")
    .option("--github", "also print GitHub annotations (default: when GITHUB_ACTIONS is true)")
    .addHelpText("after", examples("check", "check --server --format json"));
  onRun<{ server?: boolean; github?: boolean }>(command, async ({ flags, terminal, read }) => {
    const { check } = await import("../check/check.ts");
    const { reportLines } = await import("../check/text.ts");
    const { annotations } = await import("../check/github.ts");
    const project = await read();
    const report = await check(project, { server: flags.server ?? false });

    if (flags.github ?? process.env.GITHUB_ACTIONS === "true") {
      // GitHub's runner reads annotations from both streams, and JSON must have standard output to itself.
      const print = terminal.format === "json" ? console.error : console.log;
      for (const line of await annotations(project, report.findings)) print(line);
    }
    terminal.result(report, reportLines(report, { nameClusters: project.clusters.length > 1 }));
    if (report.summary.errors > 0) process.exitCode = 1;
  });
}
