import { isCrd } from "../../objects/crds.ts";
import { groupKindOf, textAt } from "../../objects/object.ts";
import type { ClusterDiff, Pair } from "../model.ts";
import { code, listed, type Phrase } from "../phrase.ts";
import { prunedBy, prunes, syncedFolder, syncs } from "../units.ts";
import { type Risk, risk } from "./catalogue.ts";
import { lostVersions } from "./narrowing.ts";

const PROTECT_FIRST = "first merge a change that disables pruning for it";

export function deletesCrd({ before, after }: Pair, cluster: ClusterDiff): Risk[] {
  if (!before || !isCrd(before.object)) return [];
  if (!after) {
    const engines = prunedBy(before, cluster);
    const advice =
      engines.length > 0
        ? `${listed(engines)} will delete it, and with it every resource of its kind; to keep them, ${PROTECT_FIRST}.`
        : "It stays in the cluster unmanaged, and deleting it there deletes every resource of its kind; migrate those first.";
    return risk("deletes-crd", [removal(engines)], advice);
  }
  return risk(
    "deletes-crd",
    lostVersions(before.object, after.object),
    "Clients and manifests of that version fail, and a version that was ever stored cannot be dropped; move them and the stored resources to a newer one first.",
  );
}

const LOSSES = new Map([
  ["Namespace", "everything in it"],
  ["PersistentVolumeClaim", "its data, unless the volume is retained"],
  ["PersistentVolume", "the way to its data"],
  ["StatefulSet.apps", "its pods, leaving their volume claims unused"],
]);

export function deletesData({ before, after }: Pair, cluster: ClusterDiff): Risk[] {
  const usualLoss = before && LOSSES.get(groupKindOf(before.object));
  if (after || !usualLoss) return [];
  const takesClaims = textAt(before.object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") === "Delete";
  const loss = takesClaims ? "its pods and their volume claims" : usualLoss;
  const engines = prunedBy(before, cluster);
  const advice =
    engines.length > 0
      ? `${listed(engines)} will delete it, and with it ${loss}; back the data up, or ${PROTECT_FIRST}.`
      : "It stays in the cluster unmanaged, and no replacement gets its data; move the data, then delete it by hand.";
  return risk("deletes-data", [removal(engines)], advice);
}

function removal(engines: readonly string[]): Phrase {
  return `is removed, and pruning was ${engines.length > 0 ? "not disabled" : "disabled"} at BASE`;
}

/** `renamed` gives a package's new name by its old one. */
export function movesOwner(
  { before, after }: Pair,
  cluster: ClusterDiff,
  renamed: ReadonlyMap<string, string>,
): Risk[] {
  if (!before) return [];
  if (after) {
    const engines = before.unit === after.unit ? [] : prunedBy(before, cluster, after.folder);
    return risk(
      "moves-owner",
      engines.length > 0 ? [`moves from unit ${code(before.unit)} to ${code(after.unit)}`] : [],
      `${listed(engines)} can delete it from the old unit before the new one takes it over; ${PROTECT_FIRST}.`,
    );
  }
  const folder = syncedFolder(before.object);
  if (folder === undefined || !prunes(before.object, { unitGoes: true })) return [];
  const newFolder = folder.replace(/(?<=^rendered\/[^/]+\/packages\/)[^/]+/, (name) => renamed.get(name) ?? name);
  const successor = cluster.pairs.find(
    (pair) =>
      !pair.before && pair.latest.object.kind === before.object.kind && syncedFolder(pair.latest.object) === newFolder,
  )?.latest.object.metadata;
  const leavesObjects = cluster.folders.some((each) => syncs(before.object, each));
  return risk(
    "moves-owner",
    successor
      ? [`is renamed to ${code(`${successor.namespace}/${successor.name}`)}`]
      : leavesObjects
        ? ["is removed, while its objects stay in the tree"]
        : [],
    "Deleting the old unit deletes the objects that it holds; keep it as it is, or turn the unit's pruning off in the cluster first.",
  );
}
