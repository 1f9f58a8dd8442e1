import type { DiskEntry } from "../host/disk.ts";
import type { Host } from "../host/host.ts";
import { replaceWithGrubby } from "../host/kernel.ts";
import { readKeyFile, WRITABLE_BY_OTHERS, withKeys } from "../host/ssh.ts";
import { enablementOf, setEnabled } from "../host/systemd.ts";
import { type EditOf, removesUnit } from "../state/edits.ts";
import type { HostEdit } from "../state/format.ts";
import type { Records } from "../state/records.ts";
import { differenceOf, snapshotOf } from "../state/snapshot.ts";

/** Makes one edit on the host. `edits` holds all the edits of the change. */
export async function makeEdit(
  host: Host,
  records: Records,
  edit: HostEdit,
  edits: readonly HostEdit[],
): Promise<void> {
  switch (edit.type) {
    case "file":
      return editFile(host, records, edit);
    case "folder":
      return editFolder(host, edit);
    case "sshKeys":
      return editKeys(host, edit);
    case "enablement":
      return editEnablement(host, edit, removesUnit(edits, edit.unit));
    case "grubby":
      return replaceWithGrubby(host.programs, edit.before, edit.after);
    case "update-grub":
      await host.programs.run("update-grub");
  }
}

async function editFile(host: Host, records: Records, { path, before, after }: EditOf<"file">): Promise<void> {
  host.disk.discardTemporary(path);
  if (differenceOf(snapshotOf(host.disk.read(path)), after)) await put(host, path, records.entryOf(after, path));
  if (after && (!before || "link" in before)) await giveDefaultLabel(host, path);
}

async function editFolder(host: Host, { path, mode, owner, after }: EditOf<"folder">): Promise<void> {
  host.disk.discardTemporary(path);
  if (!after) return host.disk.removeFolder(path);
  host.disk.makeFolder(path, mode, owner);
  await giveDefaultLabel(host, path);
}

async function editKeys(host: Host, { path, owner, before, after }: EditOf<"sshKeys">): Promise<void> {
  host.disk.discardTemporary(path);
  const found = readKeyFile(host.disk, path);
  const data = withKeys(found?.data, before ?? [], after ?? []);
  if (data.length === 0 && (!after || !found)) return host.disk.remove(path);
  const mode = (found?.mode ?? 0o600) & ~WRITABLE_BY_OTHERS;
  // An existing file keeps its owner: root may own it so that the user cannot edit it.
  if (!found?.data.equals(data) || found.mode !== mode)
    await put(host, path, { data, mode, owner: found?.owner ?? owner });
  if (!before) await giveDefaultLabel(host, path);
}

async function editEnablement(
  { programs }: Host,
  { unit, after }: EditOf<"enablement">,
  removed: boolean,
): Promise<void> {
  const found = await enablementOf(programs, unit);
  if (after === (found === "enabled") || (removed && found === "not-found")) return;
  await setEnabled(programs, unit, after);
}

async function put(host: Host, path: string, entry: DiskEntry | undefined): Promise<void> {
  if (!entry) return host.disk.remove(path);
  const replaced = host.disk.read(path);
  const temporary = host.disk.writeTemporary(path, entry);
  if (replaced && "data" in replaced) await copyLabel(host, path, temporary);
  host.disk.commit(path);
}

// A file that is made and renamed gets its folder's SELinux label, which may be wrong for its name. Some file systems
// take no labels, so these commands may fail.

async function copyLabel(host: Host, from: string, to: string): Promise<void> {
  if (labels(host, "chcon")) await host.programs.attempt("chcon", "--no-dereference", `--reference=${from}`, to);
}

async function giveDefaultLabel(host: Host, path: string): Promise<void> {
  if (labels(host, "restorecon")) await host.programs.attempt("restorecon", path);
}

function labels({ disk, programs }: Host, program: string): boolean {
  return disk.stat("/sys/fs/selinux/enforce") !== undefined && programs.has(program);
}
