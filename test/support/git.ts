import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { devNull } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { writeTreeFile } from "../../src/system/files.ts";
import { tempFolder } from "./folders.ts";

/** `null` deletes the path. */
export type Change = Buffer | string | { executable: string } | { symlink: string } | null;

export interface TestRepository {
  readonly path: string;
  /** The `file://` form of `path`. */
  readonly url: string;
  /** Commits these changes on top of what is there, and gives the commit id. */
  commit(files: Record<string, Change>): string;
  /** Tags the last commit, moving the tag if it exists. */
  tag(name: string, options?: { annotated?: boolean }): void;
  git(...args: string[]): string;
}

/** A new repository on branch `main`, which reads none of this machine's git settings. */
export function gitRepository(path = tempFolder()): TestRepository {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: "1" };
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  const git = (...args: string[]): string =>
    execFileSync("git", [...identity, ...args], { cwd: path, env, encoding: "utf8", stdio: "pipe" }).trim();

  mkdirSync(path, { recursive: true });
  git("init", "--quiet", "--initial-branch=main");
  return {
    path,
    url: pathToFileURL(path).href,
    git,
    commit(files) {
      for (const [name, change] of Object.entries(files)) apply(join(path, name), change);
      git("add", "--all", "--force");
      git("commit", "--quiet", "--allow-empty", "--message", "Change files");
      return git("rev-parse", "HEAD");
    },
    tag(name, { annotated = false } = {}) {
      git("tag", "--force", ...(annotated ? ["--message", name] : []), name);
    },
  };
}

function apply(path: string, change: Change): void {
  rmSync(path, { recursive: true, force: true });
  if (change === null) return;
  mkdirSync(dirname(path), { recursive: true });
  if (typeof change === "string" || Buffer.isBuffer(change))
    writeTreeFile(path, { data: Buffer.from(change), executable: false });
  else if ("symlink" in change) symlinkSync(change.symlink, path);
  else writeTreeFile(path, { data: Buffer.from(change.executable), executable: true });
}
