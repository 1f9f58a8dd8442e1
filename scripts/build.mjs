import { execFile } from "node:child_process";
import { chmodSync, rmSync } from "node:fs";
import { promisify } from "node:util";
import { bundleCli } from "./bundle-cli.mjs";
import { bundleRuntime } from "./bundle-runtime.mjs";

/** The library stays unbundled, so that it shares cdk8s with the user's app. `make lint` checks the other types. */
function compileLibrary() {
  const args = ["node_modules/typescript/bin/tsc", "--project", "tsconfig.library.json"];
  return promisify(execFile)(process.execPath, args).catch(({ stdout, stderr }) => {
    console.error(stdout + stderr);
    process.exit(1);
  });
}

rmSync("dist", { recursive: true, force: true });
await Promise.all([compileLibrary(), bundleCli(), bundleRuntime()]);
chmodSync("dist/cli/main.js", 0o755);
