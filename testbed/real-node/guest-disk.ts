import { copyFileSync, cpSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ControlPlane } from "../../src/system/control-plane/control-plane.ts";
import { realNodeCache } from "./debian.ts";
import { ENABLED_UNITS, guestFiles } from "./guest-files.ts";
import type { Place } from "./network.ts";
import type { Parts } from "./parts.ts";
import { must } from "./programs.ts";

const GRUB_MODULES = "usr/lib/grub/i386-pc";

export interface Disk {
  readonly image: string;
  /** A GRUB image that QEMU starts in place of a boot sector. GRUB then reads the disk's own `grub.cfg`. */
  readonly bootLoader: string;
}

/** Builds a guest's disk image from the cached Debian system, without mounting anything. */
export async function makeDisk(place: Place, plane: ControlPlane, parts: Parts): Promise<Disk> {
  const root = realNodeCache(`staging-${place.name}-${process.pid}`);
  const image = join(plane.workspace.folder, `${place.name}.img`);
  const bootLoader = join(plane.workspace.folder, `${place.name}.grub`);
  // The copy consists of hard links into the cache, so a file must be unlinked before it is written.
  const fresh = (path: string): string => {
    const target = join(root, path);
    mkdirSync(dirname(target), { recursive: true });
    rmSync(target, { force: true });
    return target;
  };
  try {
    await must("cp", ["--archive", "--link", parts.guest, root]);
    for (const [path, text] of Object.entries(guestFiles(place, plane))) {
      writeFileSync(fresh(path), text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
    }
    for (const unit of ENABLED_UNITS)
      symlinkSync(`../${unit}`, fresh(`etc/systemd/system/multi-user.target.wants/${unit}`));
    copyFileSync(parts.kubelet, fresh("usr/local/bin/kubelet"));
    cpSync(join(root, GRUB_MODULES), join(root, "boot/grub/i386-pc"), { recursive: true });
    await must("chroot", [
      root,
      "grub-mkimage",
      "--format=i386-pc",
      "--prefix=(hd0)/boot/grub",
      "--output=/boot/core.img",
      "biosdisk",
      "ext2",
    ]);
    copyFileSync(join(root, "boot/core.img"), bootLoader);
    await must("mkfs.ext4", ["-q", "-d", root, image, "8G"]);
    return { image, bootLoader };
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}
