import { type Command, Option } from "commander";
import { UsageError } from "../base/errors.ts";
import { plural } from "../base/text.ts";
import type { OpenConflict } from "../update/resolve.ts";
import type { Side } from "../update/sides.ts";
import { examples, generatedChoice, onRun } from "./command.ts";
import { printPackages } from "./package-reports.ts";
import { abort, type WorkspaceFlags, withWorkspaceOptions } from "./patch-workspace.ts";
import { type Line, table } from "./terminal.ts";
import { type UpdateFlags, withUpdateOptions } from "./update.ts";

interface ResolveFlags extends UpdateFlags, WorkspaceFlags {
  readonly take?: Side;
  readonly mergetool?: boolean;
  readonly diff?: boolean;
  readonly preview?: boolean;
}

export function addResolve(patch: Command): void {
  const command = patch
    .command("resolve")
    .description("settle a patch that stops an update, in files with conflict markers; shows what is left")
    .argument("<package>")
    .argument("[file...]", "the files for --take or --mergetool (default: all that have conflicts)")
    .addOption(
      new Option("--take <side>", "settle conflicts with the lines of your patch, or with upstream's")
        .choices(["patch", "upstream"] satisfies Side[])
        .conflicts(["mergetool", "abort"]),
    )
    .addOption(new Option("--mergetool", "settle conflicts in git's mergetool").conflicts("abort"))
    .addOption(new Option("--diff", "show the patch that the files would become").conflicts(["continue", "abort"]))
    .addOption(
      new Option("--preview", "render the result, and show what it would change in rendered/").conflicts([
        "diff",
        "continue",
        "abort",
      ]),
    )
    .addHelpText(
      "after",
      examples(
        "patch resolve cilium",
        "patch resolve cilium --take upstream templates/daemonset.yaml",
        "patch resolve cilium --preview",
        "patch resolve cilium --continue",
      ),
    );
  onRun<ResolveFlags>(
    withUpdateOptions(withWorkspaceOptions(command)),
    async ({ args: [name = "", ...files], flags, terminal, read, change }) => {
      const { take, mergetool, diff, preview, continue: goesOn, abort: aborts, ...rest } = flags;
      const settles = take !== undefined || mergetool === true;
      if (files.length > 0 && !settles) throw new UsageError("usage", "files go only with --take or --mergetool");
      if (aborts) return change((project) => abort(terminal, project, "resolve", name));

      const { continueResolving, openConflict, startResolving } = await import("../update/resolve.ts");
      const { mergeWithTool, pendingPatch, previewResolution, takeSide } = await import("../update/resolve-tools.ts");
      const options = { ...rest, generated: generatedChoice(flags, [name]) };
      if (settles || !goesOn) await change((project) => startResolving(project, name, options));
      if (take) await change(async (project) => takeSide(project, name, take, files));
      // The tool may stay open for hours, so it does not keep other runs out of the project.
      const gaveUp = mergetool && !(await mergeWithTool(await read(), name, files));

      if (diff) {
        const text = pendingPatch(await read(), name);
        return terminal.result({ package: name, diff: text }, diffLines(text, "Nothing would be left of the patch."));
      }
      if (preview) {
        const result = await change((project) => previewResolution(project, name, options));
        terminal.notify({ level: "notice", package: name, message: `the rendered files are in ${result.folder}` });
        if (result.error) terminal.fail(result.error, name);
        return terminal.result({ package: name, ...result }, diffLines(result.diff, "rendered/ would not change."));
      }
      const outcome =
        goesOn && !gaveUp
          ? await change((project) => continueResolving(project, name, options))
          : { conflict: openConflict(await read(), name) };
      if ("packages" in outcome) return printPackages(terminal, outcome.packages);
      // What `--continue` or `--mergetool` asked for has not happened yet.
      if (goesOn || gaveUp) process.exitCode = 1;
      terminal.result(outcome, conflictLines(outcome.conflict));
    },
  );
}

function diffLines(diff: string, ifEmpty: string): Line[] {
  if (diff === "") return [ifEmpty];
  return diff
    .replace(/\r?\n$/, "")
    .split(/\r?\n/)
    .map((text) => (/^[-+]/.test(text) ? { text, style: text.startsWith("+") ? "green" : "red" } : text));
}

function conflictLines({
  package: name,
  patch,
  why,
  folder,
  files,
  left,
  later,
  next,
  accept,
}: OpenConflict): string[] {
  const total = (counts: readonly { conflicts: number }[]): string =>
    plural(
      counts.reduce((sum, { conflicts }) => sum + conflicts, 0),
      "conflict",
    );
  const edit = files.length > 0 ? ["Edit:", ...files.map((path) => `  ${path}`)] : [`Make the change in ${folder}`];
  const own =
    left.length > 0
      ? [
          why,
          "",
          `${total(left)} left in ${patch}. Edit:`,
          ...table(left.map((each) => [`  ${each.file}`, total([each])])),
        ]
      : accept
        ? [why, "", ...edit]
        : [`No conflicts are left in ${patch}.`];
  const command = `kubegraft patch resolve ${name}`;
  return [
    ...own,
    ...(later.length > 0
      ? [`${total(later)} in later patches:`, ...table(later.map((each) => [`  ${each.patch}`, total([each])]))]
      : []),
    "",
    ...(left.length > 0 ? [`Or run: ${command} --take patch (or --take upstream, or --mergetool)`] : []),
    `To see the result: ${command} --diff (or --preview)`,
    `Then run: ${next} (or --abort)`,
    ...(accept ? [`To keep the patch as it is: ${accept}`] : []),
  ];
}
