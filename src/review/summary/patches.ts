import { posix } from "node:path";
import { patchFolder } from "../../project/layout.ts";
import { OBJECT_PATCH, TEXT_PATCH } from "../../project/patch-files.ts";
import { sortedSet } from "../collections.ts";
import type { Both, PatchChange } from "../model.ts";
import type { Side } from "../sides/side.ts";

interface Subject {
  readonly name: string;
  readonly cluster: string;
  /** The package whose vendored copy each side renders. */
  readonly copies: Both<string | undefined>;
}

/** `differing` are the paths that differ between the sides. */
export async function patchChanges(
  sides: Both<Side>,
  subject: Subject,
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
    const [was, now] = [old.get(file), next.get(file)];
    if (was === undefined || now === undefined)
      return [{ name: file, change: was === undefined ? "added" : "retired" }];
    if (was === now) return [];
    return [{ name: file, change: TEXT_PATCH.test(file) && editsIn(was) === editsIn(now) ? "rebased" : "changed" }];
  });
}

/** The text of each patch that reaches the package in this cluster, by its path in its package's folder. */
async function patchesIn(side: Side, { name, cluster }: Subject, copy = name): Promise<Map<string, string>> {
  const applies = (path: string): boolean => {
    const [folder, file] = [posix.dirname(path), posix.basename(path)];
    if (TEXT_PATCH.test(file)) return folder === patchFolder(copy);
    const folders = [name, copy].flatMap((each) => [patchFolder(each), `${patchFolder(each)}/clusters/${cluster}`]);
    return OBJECT_PATCH.test(file) && folders.includes(folder);
  };
  const files = await side.read([...side.files.keys()].filter((path) => path.startsWith("patches/") && applies(path)));
  return new Map([...files].map(([path, data]) => [path.split("/").slice(2).join("/"), data.toString()]));
}

/** The lines that a patch adds and removes, without its context and headers. */
function editsIn(patch: string): string {
  if (patch.includes("GIT binary patch")) return patch;
  const lines = patch.split(/\r?\n/).filter((line) => /^[-+!]/.test(line) && !/^(\+\+\+|---) /.test(line));
  return lines.join("\n");
}
