import { existsSync } from "node:fs";
import { basename, dirname, join, posix, resolve } from "node:path";
import { KubegraftError, UsageError } from "../base/errors.ts";
import { didYouMean } from "../base/text.ts";
import { safePath, treeDigest } from "../base/tree.ts";
import type { SourceOf } from "../project/config/upstream.ts";
import type { Pin } from "../project/lock-schema.ts";
import { isInside, listFolder, readTree, readTreeFile } from "../system/files.ts";
import { folderOrigin } from "./addresses.ts";
import { withoutDropped } from "./pinning.ts";
import type { Source, SourceFiles } from "./source.ts";

export function localSource(spec: SourceOf<"local">): Source {
  if (/^[a-z]+:\/\/|\0/i.test(spec.local))
    throw new UsageError("bad-source", "`local` must be a folder, relative to kubegraft.yaml");
  return {
    identity: { origin: folderOrigin(spec.local) },
    admits: () => true,
    versions: async () => ({}),
    fetch: async (_locked, { root }) => ({ ...readLocal(root, spec.local), resolved: {}, moves: "freely" }),
  };
}

/**
 * Whether a local folder has changed since it was locked. A folder that is unreadable or not in the lock counts as
 * unchanged, because `update` reports both of those.
 */
export function differsFromLock(root: string, { local }: SourceOf<"local">, pins: readonly Pin[]): boolean {
  const pin = pins.find(({ origin }) => origin === folderOrigin(local));
  try {
    return pin !== undefined && treeDigest(withoutDropped(readLocal(root, local).tree)) !== pin.tree;
  } catch {
    return false;
  }
}

function readLocal(root: string, name: string): SourceFiles {
  const path = resolve(root, name);
  if (!existsSync(path)) {
    const siblings = listFolder(dirname(path)).map((entry) => entry.name);
    throw new KubegraftError("missing-path", `the folder ${name} does not exist`, {
      hint: didYouMean(basename(path), siblings) ?? "`local` is relative to kubegraft.yaml.",
    });
  }
  if (isInside(path, root)) {
    throw new UsageError("bad-source", `the folder ${name} holds this project, and would be vendored into itself`, {
      hint: "Put the package's files in a folder of their own.",
    });
  }
  if (["vendor", "rendered"].some((folder) => isInside(join(root, folder), path))) {
    // These folders hold patched files, so the patches would seem to be adopted upstream and be retired.
    throw new UsageError("bad-source", `the folder ${name} is one that kubegraft writes`, {
      hint: "Move the files elsewhere. To take over an edited copy, name its upstream and use `kubegraft adopt`.",
    });
  }

  const file = readTreeFile(path, "packageBytes");
  const tree = file ? new Map([[basename(path), file]]) : readTree(path, "package", name);
  for (const inside of tree.keys()) safePath(inside, name);

  return {
    tree,
    // The path comes from a chart rather than from the user, so it may only name another chart.
    async readRelative(other) {
      if (existsSync(join(path, other, "Chart.yaml"))) return readLocal(root, posix.join(name, other));
      throw new KubegraftError("missing-path", `there is no chart in ${posix.join(name, other)}`);
    },
  };
}
