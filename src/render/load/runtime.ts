import { createRequire } from "node:module";
import { KubegraftError } from "../../base/errors.ts";
import type { RuntimeSettings } from "../../project/runtime-settings.ts";
import type { Loaded } from "../model.ts";
import { outputOf } from "./manifests.ts";

const LIBRARIES = ["cdk8s", "cdk8s-plus-28", "constructs"];

/** Makes the objects of the package that `runtime` adds. cdk8s is slow to load, so it is imported only here. */
export async function loadRuntime(settings: RuntimeSettings): Promise<Loaded> {
  const { runtimeObjects } = await import("../../constructs/runtime/objects.ts");
  // Stage 7 creates the namespace, as it does for any package.
  return outputOf(runtimeObjects({ ...settings, createNamespace: false }));
}

/** The versions of the libraries that make the runtime's objects. */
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
