import { compareText } from "../../../base/text.ts";
import type { HostEdit } from "../state/format.ts";
import type { Surveyor } from "./surveyor.ts";

export interface FolderSurvey {
  readonly next: string[];
  readonly making: HostEdit[];
  readonly removing: HostEdit[];
}

/** Plans to create the folders that `edits` need, and to remove our folders that no longer hold a `managed` path. */
export function surveyFolders(
  { host, applied }: Surveyor,
  edits: readonly HostEdit[],
  managed: readonly string[],
): FolderSurvey {
  const making = new Map<string, HostEdit>();
  for (const edit of edits) {
    if ((edit.type !== "file" && edit.type !== "sshKeys") || !edit.after) continue;
    const look = edit.type === "sshKeys" ? { mode: 0o700, owner: edit.owner } : { mode: 0o755 };
    for (const path of host.disk.locate(edit.path).missing)
      making.set(path, { type: "folder", path, ...look, before: false, after: true });
  }

  const needed = (folder: string): boolean => managed.some((path) => path.startsWith(`${folder}/`));
  const removing = applied.folders.toReversed().flatMap((path): HostEdit[] => {
    const found = needed(path) || making.has(path) ? undefined : host.disk.stat(path);
    if (!found?.isDirectory()) return [];
    const { mode, uid, gid } = found;
    return [{ type: "folder", path, mode: mode & 0o7777, owner: { uid, gid }, before: true, after: false }];
  });
  const next = [...new Set([...applied.folders, ...making.keys()])].filter(needed).sort(compareText);
  return { next, making: [...making.values()], removing };
}
