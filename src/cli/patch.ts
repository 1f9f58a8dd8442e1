import { type Command, Option } from "commander";
import { UsageError } from "../base/errors.ts";
import { abbreviate } from "../base/text.ts";
import type { Project } from "../project/project.ts";
import type { Authored, AuthorOptions } from "../update/author.ts";
import type { PatchList } from "../update/list.ts";
import { examples, generatedChoice, namedPackages, onRun, withCommonOptions } from "./command.ts";
import { printPackages } from "./package-reports.ts";
import { type Terminal, table } from "./terminal.ts";
import { type UpdateFlags, withUpdateOptions } from "./update.ts";

interface WorkspaceFlags {
  readonly continue?: boolean;
  readonly abort?: boolean;
}

export function withAuthorOptions(command: Command): Command {
  return command
    .option("-m, --message <text>", "why the patch exists, written above it")
    .option("--no-render", "leave rendered/ alone");
}

function withWorkspaceOptions(command: Command): Command {
  return command
    .addOption(new Option("--continue", "take the edited files").conflicts("abort"))
    .option("--abort", "throw the edited files away");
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

function listLines({ name, patches, unsavedEdits }: PatchList): string[] {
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
  const lines = [...table(rows), ...(unsavedEdits.length > 0 ? [`  unsaved edits: ${abbreviate(unsavedEdits)}`] : [])];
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
      const started = await change((project) => startEditing(project, name, given));
      terminal.result({ package: name, ...started }, [
        `Edit the files in ${started.folder}`,
        `Then run: kubegraft patch edit ${name} --continue (or --abort)`,
      ]);
    },
  );
}

function addResolve(patch: Command): void {
  const command = patch
    .command("resolve")
    .description("settle a patch that stops an update, in files with conflict markers")
    .argument("<package>")
    .addHelpText("after", examples("patch resolve cilium", "patch resolve cilium --continue"));
  onRun<UpdateFlags & WorkspaceFlags>(
    withUpdateOptions(withWorkspaceOptions(command)),
    async ({ args, flags, terminal, change }) => {
      const { continueResolving, startResolving } = await import("../update/resolve.ts");
      const [name = ""] = args;
      if (flags.abort) return change((project) => abort(terminal, project, "resolve", name));
      const step = flags.continue ? continueResolving : startResolving;
      const outcome = await change((project) =>
        step(project, name, { ...flags, generated: generatedChoice(flags, args) }),
      );
      if ("packages" in outcome) return printPackages(terminal, outcome.packages);
      // The update that `--continue` asked for has not happened yet.
      if (flags.continue) process.exitCode = 1;
      const { why, folder, files } = outcome.conflict;
      const where =
        files.length > 0 ? ["Edit:", ...files.map((path) => `  ${path}`)] : [`Make the change in ${folder}`];
      terminal.result(outcome, [
        why,
        "",
        ...where,
        `Then run: kubegraft patch resolve ${name} --continue (or --abort)`,
      ]);
    },
  );
}

async function abort(terminal: Terminal, project: Project, purpose: "edit" | "resolve", name: string): Promise<void> {
  const { PatchWorkspace } = await import("../update/workspace.ts");
  const { packageConfig } = await import("../project/project.ts");
  packageConfig(project, name);
  const workspace = new PatchWorkspace(project, purpose, name);
  const aborted = workspace.isOpen;
  workspace.close();
  terminal.result({ package: name, aborted }, [
    aborted ? `removed ${workspace.folder}; ${name} is as it was` : "nothing was in progress",
  ]);
}

function addDrop(patch: Command): void {
  const command = patch
    .command("drop")
    .description("delete a patch and take its change out of vendor/")
    .argument("<package>")
    .argument("<name>")
    .option("--no-render", "leave rendered/ alone")
    .addHelpText("after", examples("patch drop harbor startupProbe"));
  onRun<AuthorOptions>(command, async ({ args: [name = "", given = ""], flags, terminal, change }) => {
    const { dropPatch } = await import("../update/author.ts");
    printAuthored(terminal, await change((project) => dropPatch(project, name, given, flags)));
  });
}
