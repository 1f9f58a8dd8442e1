import type { Command } from "commander";
import type { Outlook } from "../update/outdated.ts";
import { examples, namedPackages, onRun } from "./command.ts";
import { patchLines } from "./package-reports.ts";
import { table } from "./terminal.ts";

export function addOutdated(program: Command): void {
  const command = program
    .command("outdated")
    .description("list newer versions and what each patch would do on them; writes nothing")
    .argument("[package...]", "default: all")
    .addHelpText("after", examples("outdated", "outdated --format json"));
  onRun(command, async ({ args, terminal, read }) => {
    const { outdated } = await import("../update/outdated.ts");
    const packages = await outdated(await read(), namedPackages(args));
    for (const { name, error } of packages) if (error) terminal.fail(error, name);
    const [heading = "", ...rows] = table([
      ["PACKAGE", "CURRENT", "ALLOWED", "NEWEST"],
      ...packages.map(({ name, current, allowed, newest }) => [name, current ?? "-", allowed ?? "?", newest ?? "?"]),
    ]);
    terminal.result({ packages }, [
      heading,
      ...packages.flatMap((outlook, index) => [rows[index] ?? "", ...verdictLines(outlook)]),
    ]);
  });
}

function verdictLines({ current, allowed, newest, patches, patchesOnNewest = [] }: Outlook): string[] {
  return [
    ...(allowed === current ? [] : patchLines(patches, `  on ${allowed}: `)),
    ...patchLines(patchesOnNewest, `  on ${newest}: `),
  ];
}
