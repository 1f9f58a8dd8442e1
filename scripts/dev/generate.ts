// Bundled and run anew after each save, so all that it imports is the code as just saved.

import { runtimeObjects } from "../../src/constructs/runtime/objects.ts";
import type { KubeObject } from "../../src/objects/object.ts";
import { loadProject } from "../../src/project/project.ts";
import { shapeObjects } from "../../src/render/patch.ts";
import { Placer } from "../../src/render/scope.ts";

/** The runtime's objects with their object patches: the part of a render that the controller has to wait for. */
export function generate(root: string, cluster: string): KubeObject[] {
  const quiet = (): void => {};
  const releases = loadProject(root, quiet).clusters.find(({ name }) => name === cluster)?.releases;
  const release = releases?.find(({ runtime }) => runtime);
  if (!release) throw new Error(`kubegraft.yaml gives the cluster ${cluster} no runtime`);
  const objects = runtimeObjects({ ...release.runtime, createNamespace: false });
  return shapeObjects(root, release, new Map(), objects, new Placer(new Map()), quiet);
}
