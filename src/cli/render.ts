import type { Command } from "commander";
import {
  examples,
  type GeneratedFlags,
  generatedChoice,
  namedPackages,
  onRun,
  withGeneratedOptions,
} from "./command.ts";
import { printPackages } from "./package-reports.ts";

export function addRender(program: Command): void {
  const command = program
    .command("render")
    .description("turn vendor/ into rendered/, with no network")
    .argument("[package...]", "default: all")
    .addHelpText("after", examples("render", "render --regenerate harbor"));
  onRun<GeneratedFlags>(withGeneratedOptions(command), async ({ args, flags, terminal, change }) => {
    const { render } = await import("../update/render.ts");
    const generated = generatedChoice(flags, args);
    printPackages(terminal, await change((project) => render(project, namedPackages(args), generated)));
  });
}
