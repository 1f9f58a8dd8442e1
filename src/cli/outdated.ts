import type { Command } from "commander";
import type { Outlook, Versions } from "../update/outdated.ts";
import { examples, namedPackages, onRun } from "./command.ts";
import { listedSources, patchLines, sourceLabel } from "./package-reports.ts";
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
    const groups = packages.map((outlook) => [
      row(outlook.name, outlook),
      ...listedSources(outlook.sources).map((source) => row(sourceLabel(source), source)),
    ]);
    const [heading = "", ...rows] = table([["PACKAGE", "CURRENT", "ALLOWED", "NEWEST"], ...groups.flat()]);
    terminal.result({ packages }, [
      heading,
      ...packages.flatMap((outlook, index) => [...rows.splice(0, groups[index]?.length), ...verdictLines(outlook)]),
    ]);
  });
}

function row(label: string, { current, allowed, newest }: Versions): string[] {
  return [label, current ?? "-", allowed ?? "?", newest ?? "?"];
}

function verdictLines({ allowed, newest, sources, patches, patchesOnNewest = [] }: Outlook): string[] {
  const moves = sources.some((source) => source.allowed !== source.current);
  const [onAllowed, onNewest] = listedSources(sources).length > 0 ? ["the allowed", "the newest"] : [allowed, newest];
  return [
    ...(moves ? patchLines(patches, `  on ${onAllowed}: `) : []),
    ...patchLines(patchesOnNewest, `  on ${onNewest}: `),
  ];
}
