// Runs `git mergetool` on a folder that is in no repository, by giving git a temporary index with the conflicts.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { KubegraftError } from "../base/errors.ts";
import type { TreeFile } from "../base/tree.ts";
import { withTempFolder } from "../system/files.ts";
import { askGit } from "../system/git.ts";
import { run } from "../system/process.ts";
import { traceProcess } from "../system/trace-process.ts";

/** A file's BASE, LOCAL and REMOTE, in the order of git's stages. A version that does not exist is `undefined`. */
export type Unmerged = readonly (TreeFile | undefined)[];

/** These keep backups and temporary files out of the folder, where they would become part of the patch. */
const OWN_SETTINGS = ["mergetool.keepBackup=false", "mergetool.writeToTemp=true", "core.autocrlf=false"];

/** Opens the tool that git is set to use in `root` on each file of `folder`. Returns whether all were settled. */
export function runMergetool(root: string, folder: string, files: ReadonlyMap<string, Unmerged>): Promise<boolean> {
  return withTempFolder(async (scratch) => {
    const env = { ...process.env, GIT_DIR: scratch, GIT_WORK_TREE: folder, GIT_INDEX_FILE: `${scratch}/index` };
    const git = async (args: readonly string[], input: Buffer | string = ""): Promise<string> => {
      const result = await run("git", args, { cwd: folder, env, input, timeoutSeconds: 60 });
      if (!result.ok) throw new KubegraftError("git-failed", `git ${args[0]} failed: ${result.stderr.trim()}`);
      return result.stdout.toString().trim();
    };
    await git(["init", "--quiet", "--template="]);
    let entries = "";
    for (const [path, stages] of files) {
      for (const [at, file] of stages.entries()) {
        if (file === undefined) continue;
        const id = await git(["hash-object", "-w", "--stdin"], file.data);
        entries += `${file.executable ? "100755" : "100644"} ${id} ${at + 1}\t${path}\0`;
      }
    }
    await git(["update-index", "-z", "--index-info"], entries);

    // The tool may be set in the project's own repository, which the temporary one does not read.
    const configured = await askGit(root, ["config", "-z", "--get-regexp", "^merge(tool)?\\."]);
    const settings = (configured?.split("\0") ?? []).filter(Boolean).map((entry) => entry.replace("\n", "="));
    const args = [...[...settings, ...OWN_SETTINGS].flatMap((setting) => ["-c", setting]), "mergetool"];
    // The tool talks on standard error, because standard output is for the command's result.
    const child = spawn("git", args, { cwd: folder, env, stdio: [0, 2, 2] });
    traceProcess(child);
    const [status] = await once(child, "close");
    return status === 0;
  });
}
