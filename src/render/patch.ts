import type { Notify } from "../base/notice.ts";
import { compareText } from "../base/text.ts";
import type { Tree } from "../base/tree.ts";
import { decodeYaml } from "../objects/decode-yaml.ts";
import type { KubeObject } from "../objects/object.ts";
import { withStartupProbes } from "../objects/probes.ts";
import { applyObjectPatch, parseObjectPatches } from "../patch/object/index.ts";
import { applyObjectStep, objectSteps } from "../prepare/object-steps.ts";
import type { Release } from "../project/clusters.ts";
import { patchFolder } from "../project/layout.ts";
import { OBJECT_PATCH, readPatchFiles, type StoredPatch } from "../project/patch-files.ts";
import type { Placer } from "./scope.ts";

/** Everything that `kubegraft.yaml` and the object patches do to a package's objects, in order. */
export function shapeObjects(
  root: string,
  release: Release,
  tree: Tree,
  given: readonly KubeObject[],
  placer: Placer,
  notify: Notify,
): KubeObject[] {
  let objects = placer.place(given, release.namespace);
  for (const step of objectSteps(tree, release.prepare, release.renderPath)) objects = applyObjectStep(objects, step);
  for (const { place, data } of objectPatchFiles(root, release)) {
    const patches = parseObjectPatches(
      decodeYaml(data, (line) => `${place}:${line}`),
      place,
    );
    if (patches.length === 0) notify({ level: "warning", message: `${place} holds no patch` });
    for (const patch of patches) {
      objects = applyObjectPatch(patch, objects, { namespace: release.namespace, notify }).filter(
        (object) => object !== undefined,
      );
    }
  }
  // A patch may have added or cleared a namespace.
  objects = placer.place(objects, release.namespace);
  return release.addStartupProbes ? objects.map(withStartupProbes) : objects;
}

/** Under `from`, a file of the other copy replaces the file of that name, so a copied folder does not apply twice. */
export function objectPatchFiles(root: string, { name, vendored, cluster }: Release): StoredPatch[] {
  return ["", `/clusters/${cluster}`].flatMap((below) => {
    const files = [name, vendored].flatMap((owner) => readPatchFiles(root, patchFolder(owner) + below, OBJECT_PATCH));
    return [...new Map(files.map((file) => [file.name, file])).values()].sort((a, b) => compareText(a.name, b.name));
  });
}
