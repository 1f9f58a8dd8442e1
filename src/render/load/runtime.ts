import { createRequire } from "node:module";
import { KubegraftError } from "../../base/errors.ts";
import type { RuntimeSettings } from "../../project/runtime-settings.ts";
import { cached, type Loaded } from "./load.ts";
import { emptyOutput } from "./manifests.ts";

/** What makes the runtime's objects, apart from its settings and our own code. */
const LIBRARIES = ["cdk8s", "cdk8s-plus-28", "constructs"];

/** The package that `runtime` adds. cdk8s is loaded only when the cache lacks it. */
export function loadRuntime(settings: RuntimeSettings): Promise<Loaded> {
  return cached(["runtime", settings, runtimeLibraries()], async () => {
    const { runtimeObjects } = await import("../../constructs/runtime/objects.ts");
    // Its namespace is made as any package's is: once, and only if nothing else has it.
    const objects = runtimeObjects({ ...settings, createNamespace: false });
    return { ...emptyOutput(), objects, origins: objects.map(() => "the runtime") };
  });
}

export function runtimeLibraries(): string {
  return LIBRARIES.map(installedVersion).join();
}

function installedVersion(library: string): string {
  try {
    return (createRequire(import.meta.filename)(`${library}/package.json`) as { version: string }).version;
  } catch (cause) {
    throw new KubegraftError("missing-library", `the runtime is rendered with ${library}, which is not installed`, {
      hint: "Run `npm install --save-dev cdk8s constructs`.",
      cause,
    });
  }
}
