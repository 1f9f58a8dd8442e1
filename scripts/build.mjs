import { execFile } from "node:child_process";
import { chmodSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { promisify } from "node:util";
import { bundleCli } from "./bundle-cli.mjs";
import { bundleRuntime } from "./bundle-runtime.mjs";
import { bundledLicenses } from "./bundled-licenses.mjs";

function node(...args) {
  return promisify(execFile)(process.execPath, args).catch(({ stdout, stderr }) => {
    console.error(stdout + stderr);
    process.exit(1);
  });
}

rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");
const [cli, runtime] = await Promise.all([
  bundleCli(),
  bundleRuntime(),
  // The library stays unbundled, so that it shares cdk8s with the user's app. `make lint` checks the other types.
  node("node_modules/typescript/bin/tsc", "--project", "tsconfig.library.json"),
  node("--import", "tsx", "scripts/config-json-schema.ts"),
]);
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", bundledLicenses([cli.metafile, runtime.metafile]));
chmodSync("dist/cli/main.js", 0o755);
