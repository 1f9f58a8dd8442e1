// Reads the stand-ins of a hand-over (see gitops/handover.ts). A unit deletes no object for which it has a stand-in.

import { argoOverlay } from "../gitops/argo/package.ts";
import { fluxOverlay } from "../gitops/flux/wiring.ts";
import { MOVED_FILE } from "../gitops/handover.ts";
import { engineOf } from "../gitops/owners.ts";
import { identityOf, type KubeObject } from "../objects/object.ts";
import { clusterFolder } from "../project/layout.ts";
import type { ClusterDiff } from "./model.ts";
import type { RenderedReader } from "./rendered.ts";
import type { ReviewSide } from "./sides/side.ts";

/** Reads the stand-ins that one side has for these units. */
export async function readStandIns(
  cluster: string,
  units: readonly KubeObject[],
  side: ReviewSide,
  reader: RenderedReader,
): Promise<ClusterDiff["hasStandIn"]> {
  const folderOf = (unit: KubeObject): string =>
    `${clusterFolder(cluster)}/overlays/${(engineOf(unit) === "argo" ? argoOverlay : fluxOverlay)(unit.metadata.name)}`;
  const paths = units.map((unit) => `${folderOf(unit)}/${MOVED_FILE}`);
  const standIns = await reader.read(side, paths);
  const keys = new Set(standIns.map(({ folder, object }) => `${folder} ${identityOf(object)}`));
  return (unit, object) => keys.has(`${folderOf(unit)} ${identityOf(object)}`);
}
