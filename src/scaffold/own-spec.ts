import { existsSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { readIfExists } from "../system/files.ts";
import { INSTALL_FOLDER, ownVersion } from "../system/installation.ts";

/** Returns the dependency that a `package.json` in `root` needs to get this same kubegraft, published or not. */
export function ownSpec(root: string, installed = INSTALL_FOLDER): string {
  const byPath = (path: string): string => `file:${relative(root, path).split(sep).join("/")}`;
  // Outside node_modules, kubegraft is running from a checkout.
  if (basename(dirname(installed)) !== "node_modules") return byPath(installed);

  const owner = dirname(dirname(installed));
  const origin = originIn(owner);
  if (origin?.startsWith("file:")) return byPath(resolve(owner, origin.slice("file:".length)));
  // npm has already pinned a git URL to its commit.
  if (origin?.startsWith("git")) return origin;
  // npm keeps no record of where a global package came from.
  const isGlobal = !existsSync(join(owner, "package.json")) && !owner.split(sep).includes("node_modules");
  return isGlobal ? byPath(installed) : ownVersion();
}

/** Returns where npm or npx fetched kubegraft from. */
function originIn(owner: string): string | undefined {
  try {
    const record = JSON.parse(String(readIfExists(join(owner, "node_modules/.package-lock.json"))));
    return record.packages["node_modules/kubegraft"].resolved;
  } catch {
    // Other package managers write no such file.
    return undefined;
  }
}
