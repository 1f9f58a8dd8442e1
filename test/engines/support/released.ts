import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT } from "../../support/checkout.ts";
import { tempFolder } from "../../support/folders.ts";

/** The last release that gave Argo CD one Application for each unit. */
const RELEASE = "f39d4ad";

/** Builds that release from this repository's history, and returns the path of its command. */
export function buildRelease() {
  const folder = tempFolder();
  const archive = execFileSync("git", ["archive", RELEASE], { cwd: CHECKOUT, maxBuffer: 2 ** 28 });
  execFileSync("tar", ["--extract"], { cwd: folder, input: archive });
  symlinkSync(join(CHECKOUT, "node_modules"), join(folder, "node_modules"));
  execFileSync("npm", ["run", "--silent", "build"], { cwd: folder });
  return join(folder, "dist/cli/main.js");
}
