// The dev loop bundles and runs this file after each save, so its imports are always the code as just saved.

import { runtimeObjects } from "../../src/constructs/runtime/objects.ts";
import type { KubeObject } from "../../src/objects/object.ts";
import { loadProject } from "../../src/project/project.ts";
import { shapeObjects } from "../../src/render/patch.ts";
import { Placer } from "../../src/render/scope.ts";

/** Returns the runtime's objects with their object patches applied. The controller needs only this part of a render. */
export function generate(root: string, cluster: string): KubeObject[] {
  const quiet = (): void => {};
  const releases = loadProject(root, quiet).clusters.find(({ name }) => name === cluster)?.releases;
  const release = releases?.find(({ runtime }) => runtime);
  if (!release) throw new Error(`kubegraft.yaml gives the cluster ${cluster} no runtime`);
  const objects = runtimeObjects({ ...release.runtime, createNamespace: false });
  return shapeObjects(root, release, new Map(), objects, new Placer(new Map()), quiet);
}
