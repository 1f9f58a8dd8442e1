import { UsageError } from "../base/errors.ts";
import { changedPaths, type Tree } from "../base/tree.ts";
import { createPatch, describePatch } from "../patch/index.ts";
import type { WritableProject } from "../project/project.ts";
import { applyPlans } from "./apply.ts";
import { type Plan, planPackage, type Resumed } from "./plan.ts";
import type { PackageReport } from "./report.ts";
import type { UpdateOptions } from "./update.ts";
import { validatePackage } from "./upstream.ts";
import { Workspace } from "./workspace.ts";

/** A patch that waits for a person. */
export interface OpenConflict {
  readonly package: string;
  readonly patch: string;
  readonly why: string;
  readonly folder: string;
  /** Relative to the project. */
  readonly files: readonly string[];
}

interface Progress extends Resumed {
  readonly conflict: OpenConflict;
  /** The new upstream with the earlier patches. */
  readonly base: Tree;
  readonly preamble: string;
  readonly render: boolean;
}

export type Resolving = { readonly conflict: OpenConflict } | { readonly packages: PackageReport[] };

/** Lays out the first patch that stops the update, or shows the one that is laid out already. */
export async function startResolving(
  project: WritableProject,
  name: string,
  options: UpdateOptions,
): Promise<Resolving> {
  validatePackage(project, name);
  const workspace = new Workspace<Progress>(project, "resolve", name);
  if (workspace.isOpen) return { conflict: workspace.state().conflict };
  const plan = await planPackage(project, name, options);
  const conflict = layOut(workspace, plan, new Map(), options.render);
  if (conflict) return { conflict };
  throw (
    plan.error ??
    new UsageError("no-conflict", `no patch of ${name} conflicts`, { hint: `Run \`kubegraft update ${name}\`.` })
  );
}

/**
 * Takes the edited files as the patch's result, and goes on with the update. Nothing is written until all of it fits.
 */
export async function continueResolving(
  project: WritableProject,
  name: string,
  given: UpdateOptions,
): Promise<Resolving> {
  const workspace = new Workspace<Progress>(project, "resolve", name);
  const progress = workspace.state();
  const options = { ...given, packages: [name], render: given.render && progress.render };
  const edited = workspace.read(progress.base);
  const patch =
    changedPaths(progress.base, edited).length > 0 ? createPatch(progress.base, edited, progress.preamble) : null;
  const resolutions = new Map(progress.resolutions).set(progress.conflict.patch, patch);

  const plan = await planPackage(project, name, options, { upstream: progress.upstream, resolutions });
  const conflict = layOut(workspace, plan, resolutions, options.render);
  if (conflict) return { conflict };
  const packages = await applyPlans(project, [plan], options);
  if (!packages.find((report) => report.name === name)?.error) workspace.close();
  return { packages };
}

function layOut(
  workspace: Workspace<Progress>,
  { name, move, stuckAt, error }: Plan,
  resolutions: Progress["resolutions"],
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
