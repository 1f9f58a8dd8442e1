import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { sha256 } from "../../../src/base/tree.ts";
import { type Descriptor, MEDIA, OciLayout } from "../../../src/image/layout.ts";
import { tempFolder } from "../../support/folders.ts";

const DOCKER = {
  index: "application/vnd.docker.distribution.manifest.list.v2+json",
  manifest: "application/vnd.docker.distribution.manifest.v2+json",
  config: "application/vnd.docker.container.image.v1+json",
  layer: "application/vnd.docker.image.rootfs.diff.tar.gzip",
};

const DISTROLESS = { Entrypoint: ["/nodejs/bin/node"], Env: ["SSL_CERT_FILE=/etc/ssl/certs.crt"], User: "0" };

/** The folder of an OCI layout that stands for a Node image. Each platform's one file names it. */
export function baseLayout({ platforms = ["linux/amd64"], config = DISTROLESS as object, docker = false } = {}) {
  const media = docker ? DOCKER : MEDIA;
  const layout = new OciLayout(tempFolder());
  const manifests = platforms.map((name): Descriptor => {
    const [os = "", architecture = "", variant] = name.split("/");
    const archive = execFileSync("tar", ["-cC", tempFolder({ "etc/platform": name }), "etc"]);
    const rootfs = { type: "layers", diff_ids: [sha256(archive)] };
    const manifest = layout.add(media.manifest, {
      schemaVersion: 2,
      mediaType: media.manifest,
      config: layout.add(media.config, {
        os,
        architecture,
        variant,
        config,
        rootfs,
        history: [{ created_by: "test" }],
      }),
      layers: [layout.add(media.layer, gzipSync(archive))],
    });
    return { ...manifest, platform: { os, architecture, variant } };
  });
  const [only, ...others] = manifests;
  const index = { schemaVersion: 2, mediaType: media.index, manifests };
  layout.finish(others.length > 0 ? layout.add(media.index, index) : only);
  return layout.folder;
}

/** The manifest and the config of a layout's only image, read without our code. */
export function imageIn(folder: string) {
  const read = (path: string) => JSON.parse(readFileSync(join(folder, path), "utf8"));
  const blob = ({ digest }) => read(`blobs/${digest.replace(":", "/")}`);
  const manifest = blob(read("index.json").manifests[0]);
  return { manifest, config: blob(manifest.config) };
}
