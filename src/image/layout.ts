import { constants, copyFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { KubegraftError } from "../base/errors.ts";
import { sha256 } from "../base/tree.ts";
import { makeFolder, readIfExists, writeFile } from "../system/files.ts";

export const MEDIA = {
  index: "application/vnd.oci.image.index.v1+json",
  manifest: "application/vnd.oci.image.manifest.v1+json",
  config: "application/vnd.oci.image.config.v1+json",
  layer: "application/vnd.oci.image.layer.v1.tar+gzip",
} as const;

export const platformSchema = z.object({ os: z.string(), architecture: z.string(), variant: z.string().optional() });

export const descriptorSchema = z.object({
  mediaType: z.string(),
  // The digest becomes part of a file path, so its form is checked.
  digest: z.string().regex(/^sha256:[0-9a-f]{64}$/),
  size: z.int(),
  platform: platformSchema.optional(),
  annotations: z.record(z.string(), z.string()).optional(),
});

export const indexSchema = z.object({ manifests: z.array(descriptorSchema) });

export type Descriptor = z.output<typeof descriptorSchema>;
export type Platform = z.output<typeof platformSchema>;

/** A folder in the form of an OCI image layout. */
export class OciLayout {
  /** The layout's name in messages. */
  readonly name: string;

  constructor(
    readonly folder: string,
    name = folder,
  ) {
    this.name = name;
  }

  get exists(): boolean {
    return existsSync(join(this.folder, "oci-layout"));
  }

  /** The manifests that `index.json` lists. */
  get roots(): Descriptor[] {
    return this.parse("index.json", readIfExists(join(this.folder, "index.json")), indexSchema).manifests;
  }

  read<Schema extends z.ZodType>({ digest }: Descriptor, schema: Schema): z.output<Schema> {
    const data = readIfExists(this.pathOf(digest));
    if (data && sha256(data) !== digest) throw this.damaged(`the blob ${digest} has another digest`);
    return this.parse(`the blob ${digest}`, data, schema);
  }

  add(mediaType: string, content: Buffer | object): Descriptor {
    const data = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
    const digest = sha256(data);
    writeFile(this.newPathOf(digest), data);
    return { mediaType, digest, size: data.length };
  }

  copyFrom(source: OciLayout, { digest }: Descriptor): void {
    if (!existsSync(source.pathOf(digest))) throw source.damaged(`the layer ${digest} is missing`);
    // Platforms may share a layer.
    if (!existsSync(this.pathOf(digest)))
      copyFileSync(source.pathOf(digest), this.newPathOf(digest), constants.COPYFILE_FICLONE);
  }

  finish(root: Descriptor): void {
    const index = { schemaVersion: 2, mediaType: MEDIA.index, manifests: [root] };
    writeFile(join(this.folder, "index.json"), JSON.stringify(index));
    writeFile(join(this.folder, "oci-layout"), JSON.stringify({ imageLayoutVersion: "1.0.0" }));
  }

  private pathOf(digest: string): string {
    return join(this.folder, "blobs", ...digest.split(":"));
  }

  private newPathOf(digest: string): string {
    makeFolder(join(this.folder, "blobs/sha256"));
    return this.pathOf(digest);
  }

  private parse<Schema extends z.ZodType>(what: string, data: Buffer | undefined, schema: Schema): z.output<Schema> {
    if (data === undefined) throw this.damaged(`${what} is missing`);
    try {
      return schema.parse(JSON.parse(data.toString()));
    } catch {
      throw this.damaged(`${what} is not what an image holds there`);
    }
  }

  private damaged(reason: string): KubegraftError {
    return new KubegraftError("bad-image", `${this.name} is not a container image: ${reason}`, {
      hint: "Name an image, or a folder made by `crane pull --format=oci IMAGE FOLDER`.",
    });
  }
}
