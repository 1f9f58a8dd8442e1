import { posix } from "node:path";
import { KubegraftError } from "../base/errors.ts";
import type { Notify } from "../base/notice.ts";
import { RUNTIME_USER } from "../project/runtime-settings.ts";
import { ownVersion } from "../system/installation.ts";
import type { BaseImage } from "./base.ts";
import { BUNDLE_PATH, type Layer } from "./layer.ts";
import { type Descriptor, MEDIA, type OciLayout } from "./layout.ts";

const OCI = "org.opencontainers.image";
const DOCKER_LAYER = "application/vnd.docker.image.rootfs.diff.tar.gzip";
const OLDEST_NODE = 20;

interface ImageInputs {
  readonly base: OciLayout;
  readonly images: readonly BaseImage[];
  readonly layer: Layer;
}

/** Adds the runtime's layer to each image of the base. Returns one platform's manifest, or an index of several. */
export function assemble(target: OciLayout, { base, images, layer }: ImageInputs, notify: Notify): Descriptor {
  const ours = target.add(MEDIA.layer, layer.compressed);
  const manifests = images.map((image): Descriptor => {
    for (const each of image.layers) target.copyFrom(base, each);
    // An OCI manifest must not list Docker's media types. The layer's bytes are the same under both types.
    const layers = image.layers.map((each) =>
      each.mediaType === DOCKER_LAYER ? { ...each, mediaType: MEDIA.layer } : each,
    );
    const manifest = target.add(MEDIA.manifest, {
      schemaVersion: 2,
      mediaType: MEDIA.manifest,
      config: target.add(MEDIA.config, configOf(image, layer, nodeOf(base.name, image, notify))),
      layers: [...layers, ours],
      annotations: { [`${OCI}.base.digest`]: image.digest },
    });
    return { ...manifest, platform: image.platform };
  });
  if (manifests.length === 1) return manifests[0] as Descriptor;
  return target.add(MEDIA.index, { schemaVersion: 2, mediaType: MEDIA.index, manifests });
}

/** Builds the image's config. It keeps the base's creation time, so that the digest does not depend on the clock. */
function configOf({ platform, config: base }: BaseImage, { diffId }: Layer, node: string): object {
  const { created } = base;
  const inherited = (base.config?.Env ?? []).filter((variable) => !variable.startsWith("NODE_ENV="));
  return {
    ...platform,
    created,
    config: {
      User: `${RUNTIME_USER}:${RUNTIME_USER}`,
      Env: [...inherited, "NODE_ENV=production"],
      Entrypoint: [node, BUNDLE_PATH],
      Cmd: ["controller"],
      WorkingDir: "/",
      Labels: { [`${OCI}.title`]: "kubegraft", [`${OCI}.version`]: ownVersion() },
    },
    rootfs: { type: "layers", diff_ids: [...(base.rootfs.diff_ids ?? []), diffId] },
    // `history` must have an entry for every layer, or be absent.
    history: base.history ? [...base.history, { created, created_by: "kubegraft image" }] : undefined,
  };
}

/** Finds how to start Node. Distroless images have it as their entry point only, and Node's own images on PATH. */
function nodeOf(name: string, { config: { config } }: BaseImage, notify: Notify): string {
  const version = config?.Env?.find((variable) => variable.startsWith("NODE_VERSION="))?.split("=")[1];
  if (Number.parseInt(version ?? "", 10) < OLDEST_NODE)
    throw new KubegraftError("bad-image", `${name} has Node ${version}, and the runtime needs ${OLDEST_NODE} or later`);
  const named = [config?.Entrypoint?.[0], config?.Cmd?.[0]].find((word) => word && posix.basename(word) === "node");
  if (named === undefined && version === undefined)
    notify({ level: "warning", message: `${name} does not say where Node is, so it must have \`node\` on its PATH` });
  return named ?? "node";
}
