import type { Host } from "./host.ts";

// A file that is made and renamed gets its folder's SELinux label, which may be wrong for its name. Some file systems
// take no labels, so these commands may fail.

export async function copyLabel(host: Host, from: string, to: string): Promise<void> {
  if (labels(host, "chcon")) await host.programs.attempt("chcon", "--no-dereference", `--reference=${from}`, to);
}

export async function giveDefaultLabel(host: Host, path: string): Promise<void> {
  if (labels(host, "restorecon")) await host.programs.attempt("restorecon", path);
}

function labels({ disk, programs }: Host, program: string): boolean {
  return disk.stat("/sys/fs/selinux/enforce") !== undefined && programs.has(program);
}
