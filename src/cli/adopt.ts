import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Command } from "commander";
import type { AuthorOptions } from "../update/author.ts";
import { examples, onRun } from "./command.ts";
import { printAuthored, withAuthorOptions } from "./patch.ts";

export function addAdopt(program: Command): void {
  const command = program
    .command("adopt")
    .description("take over a hand-edited copy: what differs from upstream becomes a patch")
    .argument("<package>", "a package of kubegraft.yaml, at the version that the copy was made from")
    .argument("<dir>", "the copy")
    .option("--name <name>", "the patch's name", "adopted")
    .addHelpText("after", examples("adopt cilium packages/system/cilium/charts/cilium"));
  onRun<AuthorOptions & { name: string }>(
    withAuthorOptions(command),
    async ({ args: [name = "", dir = ""], flags, folder, terminal, change }) => {
      const { adopt } = await import("../update/adopt.ts");
      const copy = existsSync(resolve(folder, dir)) ? resolve(folder, dir) : resolve(dir);
      printAuthored(terminal, await change((project) => adopt(project, name, copy, flags.name, flags)));
    },
  );
}
