// Opens and continues a `patch resolve`. resolve-tools.ts has what the user can do in between.

import { UsageError } from "../base/errors.ts";
import type { Tree } from "../base/tree.ts";
import { changedPaths } from "../base/tree.ts";
import { createPatch, describePatch } from "../patch/index.ts";
import type { Project, WritableProject } from "../project/project.ts";
import { readVendored } from "../project/vendored.ts";
import { applyPlans } from "./apply.ts";
import { commandLine } from "./command-line.ts";
import { type PackagePlan, planPackage, type ResumedUpdate } from "./plan.ts";
import type { PackageReport } from "./report.ts";
import { carryWithRetired } from "./retired.ts";
import { conflictsIn, type PatchStep, type Resolutions } from "./series.ts";
import { countConflicts } from "./sides.ts";
import type { UpdateOptions } from "./update.ts";
import { validatePackage } from "./upstream.ts";
import { markedPaths, PatchWorkspace } from "./workspace.ts";

interface StoppedPatch {
  readonly package: string;
  readonly patch: string;
  readonly why: string;
  readonly folder: string;
  /** The files to edit, relative to the project. */
  readonly files: readonly string[];
}

/** A patch that the user must resolve, and how far that has come. */
export interface OpenConflict extends StoppedPatch {
  /** The number of conflicts in each file that still has markers. */
  readonly left: readonly { readonly file: string; readonly conflicts: number }[];
  /** The later patches that conflict. Until this patch has no markers, they are tried without it. */
  readonly later: readonly { readonly patch: string; readonly conflicts: number }[];
  /** The command that goes on, with the flags that the update needs. */
  readonly next: string;
  /** The command that goes on although the guard objects. It is absent if the guard did not stop this patch. */
  readonly accept?: string | undefined;
}

export interface ResolveState extends ResumedUpdate {
  readonly conflict: StoppedPatch;
  /** The new upstream with the earlier patches applied. */
  readonly base: Tree;
  readonly preamble: string;
  readonly render: boolean;
  /** The files as they were first laid out. A workspace that an earlier release opened lacks the fields from here on. */
  readonly laidOut?: Tree;
  readonly before?: PatchStep["before"];
  readonly flags?: UpdateOptions;
  readonly isGuarded?: boolean;
}

export type ResolveResult = { readonly conflict: OpenConflict } | { readonly packages: PackageReport[] };

export function resolveWorkspace(project: Project, name: string): PatchWorkspace<ResolveState> {
  return new PatchWorkspace(project, "resolve", name);
}

/** Opens a workspace on the first patch that stops the update, unless one is open. */
export async function startResolving(project: Project, name: string, options: UpdateOptions): Promise<void> {
  validatePackage(project, name);
  const workspace = resolveWorkspace(project, name);
  if (workspace.isOpen) return;
  const plan = await planPackage(project, name, options);
  if (layOut(workspace, plan, new Map(), options)) return;
  const hint = `Run \`${commandLine("update", name, options)}\`.`;
  throw plan.error ?? new UsageError("no-conflict", `no patch of ${name} conflicts`, { hint });
}

/** Takes the edited files as the patch's result and continues the update. Nothing is written until every patch fits. */
export async function continueResolving(
  project: WritableProject,
  name: string,
  given: UpdateOptions,
): Promise<ResolveResult> {
  const workspace = resolveWorkspace(project, name);
  const state = workspace.state();
  const options = { ...given, packages: [name], render: given.render && state.render };
  const resolutions = resolutionsWith(state, workspace.read(state.base));

  const plan = await planPackage(project, name, options, { upstream: state.upstream, resolutions });
  if (layOut(workspace, plan, resolutions, options)) return { conflict: openConflict(project, name) };
  const packages = await applyPlans(project, [plan], {
    ...options,
    commandFor: () => `${commandLine("patch resolve", name, { ...options, generated: undefined })} --continue`,
  });
  if (!packages.find((report) => report.name === name)?.error) workspace.close();
  return { packages };
}

/** Returns the resolutions so far, and the patch that `edited` makes of the open one. */
export function resolutionsWith({ base, preamble, resolutions, conflict }: ResolveState, edited: Tree): Resolutions {
  const patch = changedPaths(base, edited).length > 0 ? createPatch(base, edited, preamble) : null;
  return new Map(resolutions).set(conflict.patch, patch);
}

/** Describes the open conflict as the workspace's files are now. */
export function openConflict(project: Project, name: string): OpenConflict {
  const workspace = resolveWorkspace(project, name);
  const state = workspace.state();
  const { conflict, base, upstream, flags = { render: state.render } } = state;
  const edited = workspace.files(base);
  const [marked, counts] = [markedPaths(base, edited), countConflicts(base, edited)];
  const resolutions = marked.length > 0 ? state.resolutions : resolutionsWith(state, edited);
  const { steps } = carryWithRetired(project, readVendored(project.root, name), upstream, resolutions);
  const later = conflictsIn(steps).filter(({ patch }) => patch.name > conflict.patch);
  const next = `${commandLine("patch resolve", name, flags)} --continue`;
  return {
    ...conflict,
    left: marked.map((path) => ({ file: `${conflict.folder}/${path}`, conflicts: counts.get(path) ?? 1 })),
    later: later.map((step) => ({
      patch: step.patch.name,
      conflicts: [...countConflicts(step.base, step.result.marked).values()].reduce((sum, count) => sum + count, 0),
    })),
    next,
    accept: state.isGuarded ? `${next} --accept-effect` : undefined,
  };
}

/** Opens the workspace on the patch that stopped the plan, and returns whether a patch did. */
function layOut(
  workspace: PatchWorkspace<ResolveState>,
  { name, move, stuckAt, error }: PackagePlan,
  resolutions: Resolutions,
  flags: UpdateOptions,
): boolean {
  if (move === undefined || stuckAt === undefined) return false;
  const { patch, result, base, before } = stuckAt;
  const [tree, paths] =
    result.verdict === "conflict" ? [result.marked, result.paths] : [result.tree, changedPaths(base, result.tree)];
  const why = result.verdict === "conflict" ? result.message : (error?.message ?? "");
  const { folder } = workspace;
  workspace.open(patch.name, tree, {
    conflict: { package: name, patch: patch.name, why, folder, files: paths.map((path) => `${folder}/${path}`) },
    base,
    resolutions,
    render: flags.render,
    upstream: move.upstream,
    preamble: describePatch(patch).preamble,
    laidOut: tree,
    before,
    flags,
    isGuarded: result.verdict !== "conflict",
  });
  return true;
}
