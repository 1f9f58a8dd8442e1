import { KubegraftError } from "../base/errors.ts";
import { run } from "./process.ts";

/** Returns git's output, or `undefined` if git fails (as it does outside a repository) or is not installed. */
export async function askGit(root: string, args: readonly string[]): Promise<string | undefined> {
  try {
    const result = await run("git", args, { cwd: root, timeoutSeconds: 60 });
    return result.ok ? result.stdout.toString() : undefined;
  } catch (error) {
    if (error instanceof KubegraftError && error.code === "missing-program") return undefined;
    throw error;
  }
}

/** Returns the path from the top of the git repository to `root`, or `undefined` outside a repository. */
export async function pathInRepository(root: string): Promise<string | undefined> {
  const prefix = await askGit(root, ["rev-parse", "--show-prefix"]);
  return prefix === undefined ? undefined : prefix.replace(/\/?\n$/, "") || ".";
}

/** Whether `text` is absent from every file of the last commit that matches `paths`. False outside a repository. */
export async function isMissingFromHead(root: string, text: string, paths: string): Promise<boolean> {
  const search = ["grep", "--quiet", "--fixed-strings", "-e", text, "HEAD", "--", paths];
  return (await askGit(root, search)) === undefined && (await pathInRepository(root)) !== undefined;
}
