// A receipt says that a package's folder in `rendered/`, byte for byte, is what its inputs give. The folder itself is
// then the cached result, so generated values stay there and nowhere else.

import { resolve } from "node:path";
import type { Notice } from "../base/notice.ts";
import { sha256 } from "../base/tree.ts";
import type { CustomKind } from "../objects/crds.ts";
import { writeYaml } from "../objects/write-yaml.ts";
import type { Release } from "../project/clusters.ts";
import type { Project } from "../project/project.ts";
import { cacheGet, cacheKey, cachePut } from "../system/cache.ts";
import { readTreeFile } from "../system/files.ts";
import { findTool } from "../system/tools/find.ts";
import type { Program } from "./load/load.ts";
import { objectPatchFiles } from "./patch.ts";
import type { Placement } from "./scope.ts";

/** What rendering a package tells, apart from its objects. */
export interface Facts {
  readonly kinds: readonly CustomKind[];
  readonly testedApis: readonly string[];
  readonly placements: readonly Placement[];
  readonly notices: readonly Notice[];
  readonly program: Program | undefined;
}

export interface Receipt {
  readonly facts: Facts;
  /** The files of its objects, in its folder. Namespaces that were added for the cluster's sake are not among them. */
  readonly paths: readonly string[];
  readonly encrypts: boolean;
}

/** Covers all that a package's files follow from, but for its tree, its program and the scopes of others' kinds. */
export function settingsDigest({ root, config }: Project, release: Release, apis: readonly string[]): string {
  const values = release.values.map((layer) => {
    if (typeof layer !== "string") return writeYaml(layer);
    const file = readTreeFile(resolve(root, layer));
    return [layer, file && sha256(file.data)];
  });
  const patches = objectPatchFiles(root, release).map(({ place, data }) => [place, sha256(data)]);
  return sha256(JSON.stringify([{ ...release, values }, patches, apis, config.sops]));
}

/** `folder` is the fingerprint of the package's folder in `rendered/`. */
export async function findReceipt(project: Project, inputs: string, folder: string): Promise<Receipt | undefined> {
  const receipt = cacheGet<Receipt>(cacheKey("receipt", [inputs, folder]));
  const used = receipt?.facts.program;
  if (used === undefined) return receipt;
  const { path, build } = await findTool(used.name, project.notify);
  return path === used.path && build === used.build ? receipt : undefined;
}

export function saveReceipt(inputs: string, folder: string, receipt: Receipt): void {
  cachePut(cacheKey("receipt", [inputs, folder]), receipt);
}
