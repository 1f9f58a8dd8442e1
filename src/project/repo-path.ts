import { pathInRepository } from "../system/git.ts";
import type { Config } from "./config/schema.ts";

/** The folder in which the engines find the project. Git is asked only if an engine reads from git. */
export async function repoPathOf(root: string, { repoPath, flux, argo }: Config): Promise<string> {
  const readsGit = flux.sourceKind === "GitRepository" || argo !== undefined;
  return repoPath ?? (readsGit ? await pathInRepository(root) : undefined) ?? ".";
}
