import { createRequire } from "node:module";
import { join } from "node:path";
import { KubegraftError } from "../project/errors.ts";
import { readTree } from "../project/files.ts";
import type { RuntimeSettings } from "../project/runtime-settings.ts";
import { treeDigest } from "../project/tree.ts";
import { cached, type Loaded } from "./load.ts";
import { emptyOutput } from "./manifests.ts";

/** What makes the runtime's objects, apart from its settings. */
const OWN_CODE = ["api", "constructs/runtime", "project"];
const LIBRARIES = ["cdk8s", "cdk8s-plus-28", "constructs", "zod"];

/** The package that `runtime` adds. cdk8s is loaded only when the cache lacks it. */
export function loadRuntime(settings: RuntimeSettings): Promise<Loaded> {
  const code = OWN_CODE.map((folder) => treeDigest(readTree(join(import.meta.dirname, "..", folder))));
  return cached(["runtime", settings, code, LIBRARIES.map(installedVersion)], async () => {
    const { runtimeObjects } = await import("../constructs/runtime/objects.ts");
    // Its namespace is made as any package's is: once, and only if nothing else has it.
    const objects = runtimeObjects({ ...settings, createNamespace: false });
    return { ...emptyOutput(), objects, origins: objects.map(() => "the runtime") };
  });
}

function installedVersion(library: string): string {
  try {
    return (createRequire(import.meta.url)(`${library}/package.json`) as { version: string }).version;
  } catch (cause) {
    throw new KubegraftError("missing-library", `the runtime is rendered with ${library}, which is not installed`, {
      hint: "Run `npm install --save-dev cdk8s constructs`.",
      cause,
    });
  }
}
