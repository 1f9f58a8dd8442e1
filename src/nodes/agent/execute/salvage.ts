import type { Disk } from "../host/disk.ts";
import { GRUB_DROP_IN } from "../host/kernel.ts";
import { keysIn, readKeyFile } from "../host/ssh.ts";
import type { Applied, Journal } from "../state/format.ts";
import { differenceOf, snapshotOf } from "../state/snapshot.ts";

/** This revision matches no declared one, so the node is surveyed again whatever is declared next. */
const PARTIAL = "partial";

/**
 * Returns the applied state after a change that could not be fully undone. Whatever remains of it is recorded as ours.
 * Otherwise a later change would take it for the original, and it would never be removed.
 */
export function salvage(disk: Disk, applied: Applied, journal: Journal): Applied {
  const { next } = journal;
  const files = filesLeft(disk, applied, journal);
  const newUnits = next.units.filter(({ name }) => !applied.units.some((unit) => unit.name === name));
  const dropInLeft = next.kernel && files.some(({ path }) => path === GRUB_DROP_IN);
  return {
    revision: PARTIAL,
    files,
    folders: [...new Set([...applied.folders, ...next.folders])],
    units: [...applied.units, ...newUnits.map((unit) => ({ ...unit, enabled: unit.original }))],
    sshKeys: keysLeft(disk, applied, journal),
    kernel: applied.kernel ?? (dropInLeft ? { arguments: [], writtenTo: "grub", original: [] } : null),
    sources: [...applied.sources, ...next.sources],
  };
}

function filesLeft(disk: Disk, applied: Applied, { edits, next }: Journal): Applied["files"] {
  const files = new Map(applied.files.map((file) => [file.path, file]));
  for (const edit of edits) {
    if (edit.type !== "file") continue;
    const file = files.get(edit.path) ?? next.files.find(({ path }) => path === edit.path);
    const undone = unlessUnreadable(() => !differenceOf(snapshotOf(disk.read(edit.path)), edit.before));
    if (file && !undone) files.set(edit.path, { ...file, value: edit.before, unsettled: true });
  }
  return [...files.values()];
}

function keysLeft(disk: Disk, applied: Applied, { edits, next }: Journal): Applied["sshKeys"] {
  const files = new Map(applied.sshKeys.map((file) => [file.path, file]));
  for (const edit of edits) {
    if (edit.type !== "sshKeys") continue;
    const present = unlessUnreadable(() => keysIn(readKeyFile(disk, edit.path)?.data));
    const [removed, added] = [edit.before ?? [], edit.after ?? []];
    if (present && removed.every((key) => present.includes(key)) && !added.some((key) => present.includes(key)))
      continue;
    const known = files.get(edit.path);
    const file = known ?? next.sshKeys.find(({ path }) => path === edit.path);
    const keys = [...new Set([...(known?.keys ?? []), ...added])].filter((key) => present?.includes(key) ?? true);
    if (file) files.set(edit.path, { ...file, keys, unsettled: true });
  }
  return [...files.values()];
}

function unlessUnreadable<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}
