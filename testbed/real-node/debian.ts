import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../src/base/tree.ts";
import { cacheFolder } from "../../src/system/cache.ts";
import { must } from "./programs.ts";
import { progress } from "./progress.ts";

const SUITE = "bookworm";

const PACKAGES = {
  guest: [
    "systemd-sysv",
    "udev",
    "dbus",
    "kmod",
    "iproute2",
    "iptables",
    "linux-image-cloud-amd64",
    "initramfs-tools",
    "grub-pc-bin",
    "grub2-common",
    "containerd",
    "runc",
    "containernetworking-plugins",
    "qemu-guest-agent",
  ],
  mpi: ["openmpi-bin", "openssh-client", "openssh-server", "busybox-static"],
  // automake is listed because debootstrap cannot tell that it provides a dependency of libopenmpi-dev.
  compiler: ["gcc", "libc6-dev", "libopenmpi-dev", "automake"],
};

export function realNodeCache(...path: string[]): string {
  return join(cacheFolder(), "real-node", ...path);
}

/** Returns the root folder of a cached Debian system. The first call installs the system, which needs the network. */
export async function debianRoot(name: keyof typeof PACKAGES): Promise<string> {
  const include = PACKAGES[name].join(",");
  const root = realNodeCache(`${name}-${sha256(`${SUITE} ${include}`).slice(-12)}`);
  if (existsSync(root)) return root;

  progress(`installing Debian in ${root}, once`);
  const partial = `${root}.partial`;
  const downloads = realNodeCache("debs");
  mkdirSync(downloads, { recursive: true });
  rmSync(partial, { recursive: true, force: true });
  const flags = ["--variant=minbase", `--include=${include}`, `--cache-dir=${downloads}`];
  // In a mount namespace of its own, debootstrap leaves no mounts behind, even if it is killed.
  await must("unshare", ["--mount", "nice", "debootstrap", ...flags, SUITE, partial]);
  for (const unused of ["var/cache/apt", "var/lib/apt/lists", "usr/share/doc", "usr/share/locale", "usr/share/man"]) {
    rmSync(join(partial, unused), { recursive: true, force: true });
  }
  renameSync(partial, root);
  return root;
}
