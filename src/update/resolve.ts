import { UsageError } from "../base/errors.ts";
import { changedPaths, type Tree } from "../base/tree.ts";
import { createPatch, describePatch } from "../patch/index.ts";
import type { WritableProject } from "../project/project.ts";
import { applyPlans } from "./apply.ts";
import { commandLine } from "./command-line.ts";
import { type PackagePlan, planPackage, type ResumedUpdate } from "./plan.ts";
import type { PackageReport } from "./report.ts";
import type { UpdateOptions } from "./update.ts";
import { validatePackage } from "./upstream.ts";
import { PatchWorkspace } from "./workspace.ts";

/** A patch that the user must resolve. */
export interface OpenConflict {
  readonly package: string;
  readonly patch: string;
  readonly why: string;
  readonly folder: string;
  /** The files to edit, relative to the project. */
  readonly files: readonly string[];
}

interface ResolveState extends ResumedUpdate {
  readonly conflict: OpenConflict;
  /** The new upstream with the earlier patches applied. */
  readonly base: Tree;
  readonly preamble: string;
  readonly render: boolean;
}

export type ResolveResult = { readonly conflict: OpenConflict } | { readonly packages: PackageReport[] };

/** Opens a workspace on the first patch that stops the update, or returns the conflict that is already open. */
export async function startResolving(
  project: WritableProject,
  name: string,
  options: UpdateOptions,
): Promise<ResolveResult> {
  validatePackage(project, name);
  const workspace = new PatchWorkspace<ResolveState>(project, "resolve", name);
  if (workspace.isOpen) return { conflict: workspace.state().conflict };
  const plan = await planPackage(project, name, options);
  const conflict = layOut(workspace, plan, new Map(), options.render);
  if (conflict) return { conflict };
  throw (
    plan.error ??
    new UsageError("no-conflict", `no patch of ${name} conflicts`, { hint: `Run \`kubegraft update ${name}\`.` })
  );
}

/** Takes the edited files as the patch's result and continues the update. Nothing is written until every patch fits. */
export async function continueResolving(
  project: WritableProject,
  name: string,
  given: UpdateOptions,
): Promise<ResolveResult> {
  const workspace = new PatchWorkspace<ResolveState>(project, "resolve", name);
  const progress = workspace.state();
  const options = { ...given, packages: [name], render: given.render && progress.render };
  const edited = workspace.read(progress.base);
  const patch =
    changedPaths(progress.base, edited).length > 0 ? createPatch(progress.base, edited, progress.preamble) : null;
  const resolutions = new Map(progress.resolutions).set(progress.conflict.patch, patch);

  const plan = await planPackage(project, name, options, { upstream: progress.upstream, resolutions });
  const conflict = layOut(workspace, plan, resolutions, options.render);
  if (conflict) return { conflict };
  const packages = await applyPlans(project, [plan], {
    ...options,
    commandFor: () => `${commandLine("patch resolve", name, { ...options, generated: undefined })} --continue`,
  });
  if (!packages.find((report) => report.name === name)?.error) workspace.close();
  return { packages };
}

/** Opens the workspace on the patch that stopped the plan, if a patch did. */
function layOut(
  workspace: PatchWorkspace<ResolveState>,
  { name, move, stuckAt, error }: PackagePlan,
  resolutions: ResolveState["resolutions"],
  render: boolean,
): OpenConflict | undefined {
  if (move === undefined || stuckAt === undefined) return undefined;
  const { patch, result, base } = stuckAt;
  const [tree, paths, why] =
    result.verdict === "conflict"
      ? [result.marked, result.paths, result.message]
      : [result.tree, changedPaths(base, result.tree), error?.message ?? ""];
  const { folder } = workspace;
  const conflict = { package: name, patch: patch.name, why, folder, files: paths.map((path) => `${folder}/${path}`) };
  workspace.open(patch.name, tree, {
    conflict,
    base,
    resolutions,
    render,
    upstream: move.upstream,
    preamble: describePatch(patch).preamble,
  });
  return conflict;
}
