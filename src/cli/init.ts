import type { Command } from "commander";
import { examples, onRun } from "./command.ts";

export function addInit(program: Command): void {
  const command = program
    .command("init")
    .description("start a repository")
    .option("--example <name>", "start from a real setup: operators")
    .addHelpText("after", examples("init", "init --example operators -C platform"));
  onRun<{ example?: string }>(command, async ({ flags, folder, terminal }) => {
    const { init } = await import("../scaffold/init.ts");
    const files = init(folder, flags.example, terminal.notify);
    const next = flags.example ? "Next: make update" : "Next: kubegraft add, then make update";
    terminal.result({ files }, [...files.map((path) => `wrote ${path}`), next]);
  });
}
