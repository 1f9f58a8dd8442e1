import { pathInRepository } from "../system/git.ts";
import type { Config } from "./config/schema.ts";

/** Returns the project's path as Flux and Argo CD see it. Git is asked only if one of them reads from git. */
export async function repoPathOf(root: string, { repoPath, flux, argo }: Config): Promise<string> {
  const readsGit = flux.sourceKind === "GitRepository" || argo !== undefined;
  return repoPath ?? (readsGit ? await pathInRepository(root) : undefined) ?? ".";
}
