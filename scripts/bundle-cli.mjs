import { readFileSync } from "node:fs";
import { build } from "esbuild";

/** esbuild drops what is unused of a namespace only when it is imported as one. zod's has messages in every language. */
const shakeZod = {
  name: "shake-zod",
  setup(bundler) {
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace('import { z } from "zod"', 'import * as z from "zod"'),
      loader: "ts",
    }));
  },
};

/** Loading hundreds of modules would take longer than a cached render. Each `import()` becomes a chunk. */
export function bundleCli() {
  return build({
    entryPoints: ["src/cli/main.ts", "src/render/synth.ts"],
    outdir: "dist",
    chunkNames: "chunks/[name]-[hash]",
    bundle: true,
    metafile: true,
    splitting: true,
    platform: "node",
    target: "node20.20",
    format: "esm",
    // cdk8s reads files beside its own. The others are large, and serve only commands that wait on a network.
    external: ["cdk8s", "cdk8s-plus-28", "constructs", "@kubernetes/client-node", "undici"],
    // Names are left for stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    banner: { js: 'import{createRequire as __require_}from"node:module";const require=__require_(import.meta.url);' },
    plugins: [shakeZod],
  });
}
