import { fileURLToPath } from "node:url";
import { build } from "esbuild";

/**
 * How the controller and the agent become one file.
 * @satisfies {import("esbuild").BuildOptions}
 */
export const RUNTIME_BUNDLE = {
  absWorkingDir: fileURLToPath(new URL("..", import.meta.url)),
  entryPoints: ["src/runtime/main.ts"],
  outfile: "dist/runtime.mjs",
  bundle: true,
  platform: "node",
  target: "node20",
  format: "esm",
  // Less source to hold in memory, with names left for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  // The CommonJS dependencies call `require` for Node's own modules.
  banner: { js: 'import{createRequire as __require_}from"node:module";const require=__require_(import.meta.url);' },
};

export function bundleRuntime() {
  return build({ ...RUNTIME_BUNDLE, metafile: true });
}
