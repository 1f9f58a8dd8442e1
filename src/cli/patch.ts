import type { Command } from "commander";
import { UsageError } from "../base/errors.ts";
import { abbreviate } from "../base/text.ts";
import type { Authored, AuthorOptions } from "../update/author.ts";
import type { PatchList } from "../update/list.ts";
import { examples, namedPackages, onRun, withCommonOptions } from "./command.ts";
import { addResolve } from "./patch-resolve.ts";
import { abort, type WorkspaceFlags, withWorkspaceOptions } from "./patch-workspace.ts";
import { type Terminal, table } from "./terminal.ts";

export function withAuthorOptions(command: Command): Command {
  return command
    .option("-m, --message <text>", "why the patch exists, written above it")
    .option("--no-render", "leave rendered/ alone");
}

export function printAuthored(terminal: Terminal, authored: Authored): void {
  const { action, patch, files } = authored;
  const heading = action === "unneeded" ? `${authored.package} needs no new patch` : `${action} ${patch}`;
  terminal.result(authored, [
    heading,
    ...table(files.map(({ path, added, removed }) => [`  ${path}`, `+${added} -${removed}`])),
  ]);
}

export function addPatch(program: Command): void {
  const patch = withCommonOptions(program.command("patch").description("write and maintain text patches"));
  patch.addHelpText("after", examples("patch save harbor startupProbe", "patch list", "patch resolve harbor"));
  for (const add of [addSave, addList, addEdit, addResolve, addDrop]) add(patch);
}

function addSave(patch: Command): void {
  const command = patch
    .command("save")
    .description("turn the edits in vendor/PACKAGE into a patch, or add them to an existing one")
    .argument("<package>")
    .argument("<name>")
    .addHelpText("after", examples('patch save grafana-operator startupProbe -m "Slow nodes need 150 s"'));
  onRun<AuthorOptions>(
    withAuthorOptions(command),
    async ({ args: [name = "", given = ""], flags, terminal, change }) => {
      const { savePatch } = await import("../update/author.ts");
      printAuthored(terminal, await change((project) => savePatch(project, name, given, flags)));
    },
  );
}

function addList(patch: Command): void {
  const command = patch
    .command("list")
    .description("list patches in the order that they apply")
    .argument("[package...]", "default: all")
    .addHelpText("after", examples("patch list", "patch list harbor --format json"));
  onRun(command, async ({ args, terminal, read }) => {
    const { listPatches } = await import("../update/list.ts");
    const packages = listPatches(await read(), namedPackages(args));
    const lines = packages.flatMap(listLines);
    terminal.result({ packages }, lines.length > 0 ? lines : ["No patches."]);
  });
}

function listLines({ name, patches, retired, unsavedEdits }: PatchList): string[] {
  const rows = patches.map(({ name: file, applied, files, summary }) => [
    `  ${file}${applied === false ? " (not applied yet)" : ""}`,
    files
      ? abbreviate(
          files.map(({ path, added, removed }) => `${path} +${added} -${removed}`),
          3,
        )
      : "object patch",
    summary ?? "",
  ]);
  const absorbed = retired.map(({ name: file, by, summary }) => [`  ${file}`, `retired by ${by}`, summary ?? ""]);
  const lines = [
    ...table([...rows, ...absorbed]),
    ...(unsavedEdits.length > 0 ? [`  unsaved edits: ${abbreviate(unsavedEdits)}`] : []),
  ];
  return lines.length > 0 ? [name, ...lines] : [];
}

function addEdit(patch: Command): void {
  const command = patch
    .command("edit")
    .description("change a patch anywhere in the series, in a copy of the package as that patch leaves it")
    .argument("<package>")
    .argument("[name]")
    .addHelpText("after", examples("patch edit cilium 10-cgroups", "patch edit cilium --continue"));
  onRun<AuthorOptions & WorkspaceFlags>(
    withWorkspaceOptions(withAuthorOptions(command)),
    async ({ args: [name = "", given], flags, terminal, change }) => {
      const { finishEditing, startEditing } = await import("../update/author.ts");
      if (flags.abort) return change((project) => abort(terminal, project, "edit", name));
      if (flags.continue)
        return printAuthored(terminal, await change((project) => finishEditing(project, name, flags)));
      if (given === undefined)
        throw new UsageError("usage", "name the patch to edit", { hint: `See \`kubegraft patch list ${name}\`.` });
      const started = await change((project) => startEditing(project, name, given, flags));
      terminal.result({ package: name, ...started }, [
        `Edit the files in ${started.folder}`,
        `Then run: kubegraft patch edit ${name} --continue (or --abort)`,
      ]);
    },
  );
}

function addDrop(patch: Command): void {
  const command = patch
    .command("drop")
    .description("delete a patch and take its change out of vendor/, or forget a retired patch")
    .argument("<package>")
    .argument("<name>")
    .option("--no-render", "leave rendered/ alone")
    .addHelpText("after", examples("patch drop harbor startupProbe"));
  onRun<AuthorOptions>(command, async ({ args: [name = "", given = ""], flags, terminal, change }) => {
    const { dropPatch } = await import("../update/author.ts");
    printAuthored(terminal, await change((project) => dropPatch(project, name, given, flags)));
  });
}
