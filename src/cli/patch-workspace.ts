// What `patch edit` and `patch resolve` have in common.

import { type Command, Option } from "commander";
import type { Project } from "../project/project.ts";
import type { Terminal } from "./terminal.ts";

export interface WorkspaceFlags {
  readonly continue?: boolean;
  readonly abort?: boolean;
}

export function withWorkspaceOptions(command: Command): Command {
  return command
    .addOption(new Option("--continue", "take the edited files").conflicts("abort"))
    .option("--abort", "throw the edited files away");
}

export async function abort(
  terminal: Terminal,
  project: Project,
  purpose: "edit" | "resolve",
  name: string,
): Promise<void> {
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
