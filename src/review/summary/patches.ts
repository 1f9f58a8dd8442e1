import { posix } from "node:path";
import { patchFolder } from "../../project/layout.ts";
import { OBJECT_PATCH, TEXT_PATCH } from "../../project/patch-files.ts";
import { sortedSet } from "../collections.ts";
import type { Both, PatchChange } from "../model.ts";
import type { ReviewSide } from "../sides/side.ts";

interface PatchedPackage {
  readonly name: string;
  readonly cluster: string;
  /** The name of the vendored copy that the package is rendered from, on each side. */
  readonly copies: Both<string | undefined>;
}

/** Lists the changed patches of a package. `differing` holds the paths that differ between the sides. */
export async function patchChanges(
  sides: Both<ReviewSide>,
  subject: PatchedPackage,
  differing: readonly string[],
): Promise<PatchChange[]> {
  const { name, copies } = subject;
  const touched = [name, copies.before].some(
    (each) => each && differing.some((path) => path.startsWith(`${patchFolder(each)}/`)),
  );
  if (copies.before === copies.after && !touched) return [];

  const [old, next] = await Promise.all([
    patchesIn(sides.before, subject, copies.before),
    patchesIn(sides.after, subject, copies.after),
  ]);
  return sortedSet(old.keys(), next.keys()).flatMap((file): PatchChange[] => {
    const [was, now] = [old.get(file)?.toString(), next.get(file)?.toString()];
    if (was === undefined || now === undefined)
      return [{ name: file, change: was === undefined ? "added" : "retired" }];
    if (was === now) return [];
    return [{ name: file, change: TEXT_PATCH.test(file) && editsIn(was) === editsIn(now) ? "rebased" : "changed" }];
  });
}

export function hasTextPatches({ files }: ReviewSide, copy: string): boolean {
  return [...files.keys()].some(
    (path) => path.startsWith(`${patchFolder(copy)}/`) && TEXT_PATCH.test(posix.basename(path)),
  );
}

/** Reads each patch that applies to the package in this cluster, keyed by its path in the package's patch folder. */
export async function patchesIn(
  side: ReviewSide,
  { name, cluster }: Pick<PatchedPackage, "name" | "cluster">,
  copy = name,
): Promise<Map<string, Buffer>> {
  const applies = (path: string): boolean => {
    const [folder, file] = [posix.dirname(path), posix.basename(path)];
    if (TEXT_PATCH.test(file)) return folder === patchFolder(copy);
    const folders = [name, copy].flatMap((each) => [patchFolder(each), `${patchFolder(each)}/clusters/${cluster}`]);
    return OBJECT_PATCH.test(file) && folders.includes(folder);
  };
  const files = await side.read([...side.files.keys()].filter((path) => path.startsWith("patches/") && applies(path)));
  return new Map([...files].map(([path, data]) => [path.split("/").slice(2).join("/"), data]));
}

/** Returns the lines that a patch adds and removes, without its context and headers. */
function editsIn(patch: string): string {
  if (patch.includes("GIT binary patch")) return patch;
  const lines = patch.split(/\r?\n/).filter((line) => /^[-+!]/.test(line) && !/^(\+\+\+|---) /.test(line));
  return lines.join("\n");
}
