import { join } from "node:path";
import { KubegraftError } from "../../base/errors.ts";
import type { Project } from "../../project/project.ts";
import type { Changes } from "../../project/transaction.ts";
import { listFolder } from "../../system/files.ts";
import type { RenderedCluster } from "./rendered-cluster.ts";

/** Removes the files of clusters that the settings no longer have. It stops where that looks like a rename. */
export function retiredClusterChanges(
  { root, clusters }: Project,
  previous: (name: string) => RenderedCluster,
): Changes {
  const retired = listFolder(join(root, "rendered"))
    .map(({ name }) => name)
    .filter((name) => !clusters.some((cluster) => cluster.name === name));
  if (retired.length === 0) return new Map();
  const added = clusters.find(({ name }) => previous(name).packages.length === 0);
  const renamed = added && retired.find((name) => previous(name).holdsHistory);
  if (renamed) {
    throw new KubegraftError(
      "cluster-renamed",
      `cluster ${renamed} is gone and ${added.name} is new, so it would get new generated values, and its packages would count as not yet installed`,
      {
        hint: `If it is the same cluster, run \`git mv rendered/${renamed} rendered/${added.name}\`. If not, delete rendered/${renamed}.`,
      },
    );
  }
  const folders = retired.flatMap((name) => previous(name).folders);
  return new Map(folders.flatMap((folder) => [...folder.replaceWith(new Map())]));
}
