// An object that changes its owner is at risk unless the old owner stays, with a stand-in for it.

import { plural } from "../../base/text.ts";
import { isRetired } from "../../gitops/marks.ts";
import { engineOf, shareOf } from "../../gitops/owners.ts";
import { identityOf, type KubeObject } from "../../objects/object.ts";
import type { ClusterDiff, ObjectPair, PlacedObject } from "../model.ts";
import { code, listed, type Phrase } from "../phrase.ts";
import { deletes, holds, laterSelf, prunedBy } from "../pruning.ts";
import { type Risk, risk } from "./catalogue.ts";

const HAND_OVER = `restore ${code("rendered/")} from BASE and run ${code("kubegraft render")}, which hands`;

export function movesOwner({ before, after }: ObjectPair, cluster: ClusterDiff): Risk[] {
  if (!before) return [];
  if (shareOf(before.object)) return unitRisks(before.object, cluster);
  if (!after) return [];
  const engines = prunedBy(before, cluster, after);
  const move =
    before.unit === after.unit
      ? "moves to another Kustomization or Application"
      : `moves from unit ${code(before.unit)} to ${code(after.unit)}`;
  return risk(
    "moves-owner",
    engines.length > 0 ? [move] : [],
    `${listed(engines)} can delete it before its new owner takes it over; ${HAND_OVER} it over, or first merge a change that disables pruning for it.`,
  );
}

/** Returns the risks of a Kustomization or Application that gives up its objects. */
function unitRisks(unit: KubeObject, cluster: ClusterDiff): Risk[] {
  const held = cluster.known.before.filter((each) => holds(unit, each));
  const atHead = new Map(cluster.known.after.map((each) => [identityOf(each.object), each]));
  const destinationOf = ({ object }: PlacedObject): PlacedObject | undefined => atHead.get(identityOf(object));
  const deleted = held.filter((each) => deletes(unit, each, cluster, destinationOf(each)));
  const stranded = deleted.flatMap((each) => destinationOf(each) ?? []);
  if (laterSelf(unit, cluster)) {
    // An object that has changed too is reported by its own risk.
    const changed = new Set(cluster.pairs.map(({ after }) => after));
    const count = stranded.filter((each) => !changed.has(each)).length;
    return risk(
      "moves-owner",
      count > 0 ? [`lets go of ${plural(count, "object")} without a stand-in`] : [],
      `It can delete them before their new owner takes them over; ${HAND_OVER} them over.`,
    );
  }

  if (stranded.length > 0) {
    const successor = successorOf(unit, stranded, cluster);
    const isInOtherNamespace = successor?.metadata.name === unit.metadata.name;
    return risk(
      "moves-owner",
      [successor ? renaming(successor) : "is removed, while its objects stay in the tree"],
      `Deleting the old unit deletes the objects that it holds; ${
        isInOtherNamespace
          ? `first merge ${code("sync: {prune: false}")}, and take that out again after the move.`
          : `${HAND_OVER} them over.`
      }`,
    );
  }

  const name = shareOf(unit)?.package ?? "";
  const newName = cluster.renamed.get(name);
  const isHandedOver = cluster.known.after.some((each) => each.package === name && isRetired(each.object));
  if (newName === undefined || isHandedOver) return [];
  const underNewName = deleted.map((each) => ({ ...each, package: newName }));
  const successor = successorOf(unit, underNewName, cluster);
  return risk(
    "moves-owner",
    successor ? [renaming(successor)] : [],
    `Its objects are deleted, and made again under other names; to keep them, give the package its old ${code("namespace")} and ${code("releaseName")}.`,
  );
}

/** Finds the new or revived unit of the same engine that holds one of the objects. */
function successorOf(
  unit: KubeObject,
  objects: readonly PlacedObject[],
  { pairs }: ClusterDiff,
): KubeObject | undefined {
  return pairs
    .flatMap(({ before, after }) => (after && (!before || isRetired(before.object)) ? after.object : []))
    .find((each) => engineOf(each) === engineOf(unit) && objects.some((object) => holds(each, object)));
}

function renaming({ metadata }: KubeObject): Phrase {
  return `is renamed to ${code(`${metadata.namespace}/${metadata.name}`)}`;
}
