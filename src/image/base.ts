import { existsSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { z } from "zod";
import { KubegraftError, UsageError } from "../base/errors.ts";
import { parseImageReference } from "../base/image-reference.ts";
import type { Notify } from "../base/notice.ts";
import { mirrored } from "../sources/addresses.ts";
import { crane, transportFlags } from "./crane.ts";
import { type Descriptor, descriptorSchema, indexSchema, OciLayout, type Platform, platformSchema } from "./layout.ts";

/** The default base holds Node and its libraries, and no shell. */
export const DEFAULT_BASE = "gcr.io/distroless/nodejs22-debian12:nonroot";

const words = z.array(z.string()).nullish();
const manifestSchema = z.object({ config: descriptorSchema, layers: z.array(descriptorSchema).nullish() });
const configSchema = z.object({
  ...platformSchema.shape,
  created: z.string().optional(),
  config: z.object({ Env: words, Entrypoint: words, Cmd: words }).nullish(),
  rootfs: z.object({ diff_ids: words }),
  history: z.array(z.looseObject({})).nullish(),
});

/** The base image for one platform. */
export interface BaseImage {
  readonly digest: string;
  readonly platform: Platform;
  readonly config: z.output<typeof configSchema>;
  readonly layers: readonly Descriptor[];
}

export interface BaseOptions {
  /** The folder that relative paths start from. */
  readonly folder: string;
  readonly mirrors: Readonly<Record<string, string>>;
  readonly plainHttp: boolean;
  readonly notify: Notify;
}

/** Finds a local layout, or pulls the image into `scratch`. */
export async function fetchBase(base: string, scratch: string, options: BaseOptions): Promise<OciLayout> {
  const local = new OciLayout(resolve(options.folder, base), base);
  if (local.exists) return local;
  const source = mirrored(`oci://${base}`, options.mirrors).replace(/^oci:\/\//, "");
  const reference = parseImageReference(source);
  // A mistyped path must not pull a stranger's image of that name.
  if (reference === undefined || isAbsolute(base) || existsSync(local.folder)) {
    throw new UsageError("bad-image", `the base "${base}" is neither an image nor the folder of an OCI layout`, {
      hint: "Name an image, or a folder made by `crane pull --format=oci IMAGE FOLDER`.",
    });
  }
  const flags = transportFlags(reference, options.plainHttp);
  options.notify({ level: "notice", message: `pulling ${source}` });
  await crane(`pull ${source}`, ["pull", ...flags, "--format=oci", source, scratch], options.notify);
  return new OciLayout(scratch, base);
}

/** The Linux images of a layout, on the wanted platforms or all. Attestations and Windows images are left out. */
export function imagesIn(layout: OciLayout, wanted: readonly string[] | undefined): BaseImage[] {
  const walk = (descriptor: Descriptor): BaseImage[] => {
    if (descriptor.platform && descriptor.platform.os !== "linux") return [];
    if (/\.(index|list)\./.test(descriptor.mediaType))
      return layout.read(descriptor, indexSchema).manifests.flatMap(walk);
    const manifest = layout.read(descriptor, manifestSchema);
    const config = layout.read(manifest.config, configSchema);
    const platform = descriptor.platform ?? platformSchema.parse(config);
    return platform.os === "linux"
      ? [{ digest: descriptor.digest, platform, config, layers: manifest.layers ?? [] }]
      : [];
  };
  const images = layout.roots.flatMap(walk);
  const names = images.map(({ platform }) => describePlatform(platform));
  const refuse = (reason: string): KubegraftError => new KubegraftError("bad-image", `${layout.name} ${reason}`);
  if (images.length === 0) throw refuse("holds no image for Linux");

  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice) throw refuse(`holds more than one image for ${twice}`);
  const fits = (name: string, want: string): boolean => `${name}/`.startsWith(`${want}/`);
  const absent = wanted?.find((want) => !names.some((name) => fits(name, want)));
  if (absent !== undefined) throw refuse(`has no image for ${absent}; it has ${names.join(", ")}`);
  return images.filter(({ platform }) => wanted?.some((want) => fits(describePlatform(platform), want)) ?? true);
}

export function describePlatform({ os, architecture, variant }: Platform): string {
  return [os, architecture, variant].filter(Boolean).join("/");
}
