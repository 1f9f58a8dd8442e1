import { KubegraftError } from "./errors.ts";
import { run } from "./process.ts";

/** What git prints, or `undefined` outside a repository and where git is not installed. */
export async function askGit(root: string, args: readonly string[]): Promise<string | undefined> {
  try {
    const result = await run("git", args, { cwd: root, timeoutSeconds: 60 });
    return result.ok ? result.stdout.toString() : undefined;
  } catch (error) {
    if (error instanceof KubegraftError && error.code === "missing-program") return undefined;
    throw error;
  }
}
