import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { UsageError } from "../base/errors.ts";
import { parseImageReference } from "../base/image-reference.ts";
import { cacheFolder } from "../system/cache.ts";
import { removeFolder, withTempFolder } from "../system/files.ts";
import { INSTALL_FOLDER } from "../system/installation.ts";
import { assemble } from "./assemble.ts";
import { type BaseOptions, DEFAULT_BASE, describePlatform, fetchBase, imagesIn } from "./base.ts";
import { crane, transportFlags } from "./crane.ts";
import { bundleLayer } from "./layer.ts";
import { OciLayout } from "./layout.ts";
import { assertReplaceable, OUTPUT_ANNOTATIONS, writeOutput } from "./output.ts";

export interface BuildOptions extends BaseOptions {
  readonly base?: string | undefined;
  /** The platforms to build for. The default is every platform of the base. */
  readonly platforms?: readonly string[] | undefined;
  readonly push?: string | undefined;
  /** Where to write the image. By default a pushed image is not written, and any other goes to the cache. */
  readonly output?: string | undefined;
}

export interface BuiltImage {
  readonly digest: string;
  readonly platforms: readonly string[];
  /** The base's name, with its digest if it came from a registry. */
  readonly base: string;
  /** The image as `REF@DIGEST`, if it was pushed. */
  readonly image: string | undefined;
  readonly output: string | undefined;
}

/** Builds the runtime's image. The same bundle on the same base has the same digest, anywhere and at any time. */
export async function buildImage(options: BuildOptions): Promise<BuiltImage> {
  const { push, notify, base: baseName = DEFAULT_BASE } = options;
  const pushFlags = push === undefined ? [] : flagsToPush(push, options.plainHttp);
  const output = outputOf(options);
  const bundle = readFileSync(join(INSTALL_FOLDER, "dist/runtime.mjs"));

  return withTempFolder(async (scratch) => {
    const pulled = join(scratch, "base");
    const base = await fetchBase(baseName, pulled, options);
    const images = imagesIn(base, options.platforms);
    const layout = new OciLayout(join(scratch, "image"));
    const root = assemble(layout, { base, images, layer: await bundleLayer(bundle, notify) }, notify);
    layout.finish({ ...root, annotations: OUTPUT_ANNOTATIONS });

    if (output !== undefined) await writeOutput(layout, output);
    if (push !== undefined) await crane(`push ${push}`, ["push", ...pushFlags, layout.folder, push], notify);
    return {
      digest: root.digest,
      platforms: images.map(({ platform }) => describePlatform(platform)),
      base: base.folder === pulled ? `${baseName.split("@")[0]}@${base.roots[0]?.digest}` : baseName,
      image: push && `${push}@${root.digest}`,
      output,
    };
  });
}

function flagsToPush(destination: string, plainHttp: boolean): string[] {
  const reference = parseImageReference(destination);
  if (reference?.registry !== undefined && reference.digest === undefined) return transportFlags(reference, plainHttp);
  throw new UsageError("bad-image", "--push needs REGISTRY/NAME[:TAG], in lower case and with no scheme or digest", {
    hint: "For example, registry.example.com/platform/kubegraft or docker.io/USER/kubegraft.",
  });
}

function outputOf({ output, push, folder }: BuildOptions): string | undefined {
  if (output === undefined && push !== undefined) return undefined;
  const path = output === undefined ? join(cacheFolder(), "image") : resolve(folder, output);
  if (output === undefined) removeFolder(path);
  else assertReplaceable(path);
  return path;
}
