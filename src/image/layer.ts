import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { extract, Header } from "tar";
import type { Notify } from "../base/notice.ts";
import { sha256 } from "../base/tree.ts";
import { withTempFolder, writeFile } from "../system/files.ts";
import { crane } from "./crane.ts";

export const BUNDLE_PATH = "/app/runtime.mjs";
const BLOCK = 512;

export interface Layer {
  readonly compressed: Buffer;
  /** The digest before compression. */
  readonly diffId: string;
}

/** Builds the layer that holds the runtime's bundle. It records no time, owner or umask of this machine. */
export async function bundleLayer(bundle: Buffer, notify: Notify): Promise<Layer> {
  const path = BUNDLE_PATH.slice(1);
  const archive = Buffer.concat([
    header({ path: `${posix.dirname(path)}/`, type: "Directory", mode: 0o755, size: 0 }),
    header({ path, type: "File", mode: 0o644, size: bundle.length }),
    bundle,
    Buffer.alloc((-bundle.length & (BLOCK - 1)) + 2 * BLOCK),
  ]);
  return { compressed: await compress(archive, notify), diffId: sha256(archive) };
}

function header(entry: { path: string; type: "Directory" | "File"; mode: number; size: number }): Buffer {
  const block = Buffer.alloc(BLOCK);
  new Header({ ...entry, uid: 0, gid: 0, mtime: new Date(0) }).encode(block);
  return block;
}

/** Compresses with the pinned crane, because the output of Node's zlib varies with the processor and the version. */
function compress(archive: Buffer, notify: Notify): Promise<Buffer> {
  return withTempFolder(async (folder) => {
    const [input, output] = [join(folder, "layer.tar"), join(folder, "image.tar")];
    writeFile(input, archive);
    const args = ["append", "--oci-empty-base", "--new_layer", input, "--new_tag", "layer", "--output", output];
    await crane("pack the runtime", args, notify);
    extract({ file: output, cwd: folder, sync: true, strict: true });
    const [{ Layers }] = JSON.parse(readFileSync(join(folder, "manifest.json"), "utf8")) as [{ Layers: [string] }];
    return readFileSync(join(folder, Layers[0]));
  });
}
