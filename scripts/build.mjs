import { execFileSync } from "node:child_process";
import { chmodSync, rmSync } from "node:fs";
import { bundleRuntime } from "./bundle-runtime.mjs";

rmSync("dist", { recursive: true, force: true });
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });
await bundleRuntime();
chmodSync("dist/cli/main.js", 0o755);
