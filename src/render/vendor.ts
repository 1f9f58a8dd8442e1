import { join } from "node:path";
import { KubegraftError } from "../base/errors.ts";
import type { Tree } from "../base/tree.ts";
import type { Release } from "../project/clusters.ts";
import { vendorFolder } from "../project/layout.ts";
import { readVendored, type Vendored } from "../project/vendored.ts";
import { bytesIn, listFolder } from "../system/files.ts";
import type { Input } from "./model.ts";

export interface VendorOptions {
  /** Trees to render in place of those in `vendor/`, by vendored package. */
  readonly trees?: ReadonlyMap<string, Tree>;
  /** Is shown each folder of `vendor/` as the render reads it, so that the caller need not read it too. */
  readonly onRead?: ((vendored: Vendored) => void) | undefined;
}

/** Supplies the render with the files of each package. It keeps none of them, which bounds memory. */
export class Vendor {
  constructor(
    private readonly root: string,
    private readonly options: VendorOptions,
  ) {}

  /** The runtime's package has no files. */
  treeOf({ vendored: name, runtime }: Release): Tree {
    const given = runtime ? new Map() : this.options.trees?.get(name);
    if (given) return given;
    const vendored = readVendored(this.root, name);
    this.options.onRead?.(vendored);
    if (vendored.tree.size > 0) return vendored.tree;
    const hint = `Run \`kubegraft update ${name}\`.`;
    throw new KubegraftError("not-vendored", `${vendorFolder(name)} is missing`, { hint });
  }

  inputOf(release: Release): Input {
    const [tree, folder] = [this.treeOf(release), vendorFolder(release.vendored)];
    const onDisk = join(this.root, folder);
    const isInPlace = !this.options.trees?.has(release.vendored) && holdsOnly(onDisk, tree);
    return { tree, folder, onDisk: isInPlace ? onDisk : undefined };
  }

  sizeOf({ vendored }: Release): number {
    return bytesIn(join(this.root, vendorFolder(vendored)));
  }
}

/** Whether a folder has no link and no file beyond the tree's, such as an editor's backup, which helm would read. */
function holdsOnly(folder: string, tree: Tree, prefix = ""): boolean {
  return listFolder(join(folder, prefix)).every((entry) =>
    entry.isDirectory()
      ? holdsOnly(folder, tree, `${prefix}${entry.name}/`)
      : entry.isFile() && tree.has(prefix + entry.name),
  );
}
