import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { PLACEHOLDER_IMAGE } from "../../src/project/runtime-settings.ts";
import { REGISTRY_PORT } from "./network.ts";
import type { Parts } from "./parts.ts";
import { must } from "./programs.ts";

/** The guests pull every image from the test's registry, whichever registry the image's name specifies. */
export const IMAGES = {
  pause: "registry.example.com/pause:1",
  nodeBase: "registry.example.com/node-base:1",
  mpi: "registry.example.com/mpi:1",
};

/** The start takes longer than the 30 s that a default liveness probe allows plus the 30 s grace period. */
export const OPERATOR_START_SECONDS = 75;

const OPERATOR = `/busybox sleep ${OPERATOR_START_SECONDS}; /busybox httpd -h /www -p 8444; exec /busybox httpd -f -h /www -p 8081`;

interface Image {
  readonly names: readonly string[];
  /** The folders that become the image's layers. */
  readonly layers: readonly string[];
  readonly entrypoint?: readonly string[];
  readonly user?: string;
}

function inOurRegistry(image: string): string {
  return image.replace(/^[^/]+/, `127.0.0.1:${REGISTRY_PORT}`);
}

/** Makes and pushes every image that the test needs. `operators` are the names of the samples' images. */
export async function pushImages(parts: Parts, folder: string, operators: readonly string[]): Promise<void> {
  const busybox = busyboxLayer(parts, join(folder, "busybox"));
  const images: Image[] = [
    { names: [IMAGES.pause], layers: [busybox], entrypoint: ["/busybox", "sleep", "inf"] },
    { names: operators, layers: [busybox], entrypoint: ["/busybox", "sh", "-c", OPERATOR, "operator"], user: "65532" },
    { names: [IMAGES.nodeBase], layers: [await nodeLayer(join(folder, "node"))], entrypoint: ["/nodejs/bin/node"] },
    { names: [IMAGES.mpi], layers: [parts.mpi, await allReduceLayer(parts, join(folder, "all-reduce"))] },
  ];
  await Promise.all(images.map((image, index) => push(parts.crane, image, join(folder, `image-${index}`))));

  // The committed render names the placeholder image, so the runtime's image is pushed under that name.
  const flags = `--base ${inOurRegistry(IMAGES.nodeBase)} --push ${inOurRegistry(PLACEHOLDER_IMAGE)} --no-pin`;
  await must("make", ["image", `ARGS=${flags}`]);
}

async function push(crane: string, { names, layers, entrypoint = [], user }: Image, scratch: string): Promise<void> {
  const [first = "", ...others] = names.map(inOurRegistry);
  const appended: string[] = [];
  for (const [index, layer] of layers.entries()) {
    const archive = `${scratch}-${index}.tar`;
    // The layer leaves out device files, and SSH host keys, which all containers of the image would share.
    await must("tar", [
      "--create",
      `--file=${archive}`,
      `--directory=${layer}`,
      "--exclude=./dev/*",
      "--exclude=ssh_host_*",
      ".",
    ]);
    appended.push(`--new_layer=${archive}`);
  }
  await must(crane, ["append", "--oci-empty-base", ...appended, `--new_tag=${first}`]);
  const settings = [...entrypoint.map((word) => `--entrypoint=${word}`), ...(user ? [`--user=${user}`] : [])];
  await must(crane, [
    "mutate",
    first,
    "--set-platform=linux/amd64",
    "--env=PATH=/usr/sbin:/usr/bin:/sbin:/bin",
    ...settings,
  ]);
  for (const other of others) await must(crane, ["copy", first, other]);
}

function at(layer: string, path: string): string {
  mkdirSync(dirname(join(layer, path)), { recursive: true });
  return join(layer, path);
}

function busyboxLayer(parts: Parts, layer: string): string {
  copyFileSync(join(parts.mpi, "bin/busybox"), at(layer, "busybox"));
  for (const probe of ["healthz", "readyz"]) writeFileSync(at(layer, `www/${probe}`), "ok\n");
  return layer;
}

/** Builds a layer like the default base image: this machine's Node and its libraries, off the PATH, and no shell. */
async function nodeLayer(layer: string): Promise<string> {
  copyFileSync(process.execPath, at(layer, "nodejs/bin/node"));
  for (const library of (await must("ldd", [process.execPath])).match(/\/\S+/g) ?? [])
    copyFileSync(library, at(layer, library));
  return layer;
}

async function allReduceLayer(parts: Parts, layer: string): Promise<string> {
  const input = readFileSync(new URL("all-reduce.c", import.meta.url));
  const built = `/tmp/all-reduce-${process.pid}`;
  await must("chroot", [parts.compiler, "mpicc", "-O2", "-Wall", "-Werror", "-x", "c", "-o", built, "-"], { input });
  await must("mv", [join(parts.compiler, built), at(layer, "opt/nccl-tests/build/all_reduce_perf")]);
  return layer;
}
