// Reads what the search for causes needs to know about one package on the two sides.

import { join } from "node:path";
import type { Fields } from "../../objects/object.ts";
import type { Release } from "../../project/clusters.ts";
import { vendorFolder, vendorStateFolder } from "../../project/layout.ts";
import { readVendored, type Vendored } from "../../project/vendored.ts";
import { withTempFolder, writeTree } from "../../system/files.ts";
import type { Both, Cause, Provenance } from "../model.ts";
import type { ReviewSide } from "../sides/side.ts";
import type { SideInputs } from "../summary/inputs.ts";
import { patchesIn } from "../summary/patches.ts";
import { mergedValues } from "./values.ts";

/** One package in one cluster, as one side has it. */
export interface PackageSide {
  readonly inputs: SideInputs;
  readonly release: Release;
  readonly values: Fields;
  /** The text and object patches, by their paths in the package's patch folder. */
  readonly patches: ReadonlyMap<string, Buffer>;
}

/** A package that both sides have. */
export interface Subject extends Both<PackageSide> {
  readonly provenance: Provenance;
}

export async function readPackageSide(inputs: SideInputs, release: Release, other: SideInputs): Promise<PackageSide> {
  // A values file that this side lacks may be untracked, so the other side's copy stands for it.
  const values = mergedValues(release, new Map([...other.valuesFiles, ...inputs.valuesFiles]));
  return { inputs, release, values, patches: await patchesIn(inputs.side, release, release.vendored) };
}

export async function vendoredIn(side: ReviewSide, name: string): Promise<Vendored> {
  if (side.root !== undefined) return readVendored(side.root, name);
  return withTempFolder(async (root) => {
    for (const folder of [vendorFolder(name), vendorStateFolder(name)])
      writeTree(join(root, folder), await side.tree(folder));
    return readVendored(root, name);
  });
}

/** Returns the causes among a package's sources. */
export function sourceCauses({ causes, sources }: Provenance): Cause[] {
  const own = causes.includes("local") ? sources.filter(({ role, changed }) => role === "local" && changed) : [];
  return [
    ...(causes.includes("upstream") ? [{ cause: "upstream" } as const] : []),
    ...own.map(({ name }): Cause => ({ cause: "local", name })),
  ];
}
