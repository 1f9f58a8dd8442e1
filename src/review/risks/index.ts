import { NODE_CONFIG } from "../../gitops/needs.ts";
import { groupKindOf, type KubeObject } from "../../objects/object.ts";
import type { ClusterDiff, ObjectPair, SchemaChange } from "../model.ts";
import type { Risk } from "./catalogue.ts";
import { immutableField } from "./immutable.ts";
import { movesOwner } from "./moves.ts";
import { narrowsCrd } from "./narrowing.ts";
import { dropsProbe, restartsPods } from "./pods.ts";
import { addsPrivilege } from "./privilege.ts";
import { widensRbac } from "./rbac.ts";
import { deletesCrd, deletesData } from "./removal.ts";

export interface RiskContext {
  readonly cluster: ClusterDiff;
  /** The CRDs at HEAD that the review has read. */
  readonly crds: readonly KubeObject[];
  /** Maps the old name of each renamed package to its new name. */
  readonly renamed: ReadonlyMap<string, string>;
}

export function isNodeConfig(object: KubeObject): boolean {
  return groupKindOf(object) === NODE_CONFIG;
}

/** Runs every risk detector on one changed object. A new risk is listed here and in catalogue.ts. */
export async function risksOf(
  pair: ObjectPair,
  schema: readonly SchemaChange[],
  { cluster, crds, renamed }: RiskContext,
): Promise<Risk[]> {
  return [
    ...deletesData(pair, cluster),
    ...deletesCrd(pair, cluster),
    ...movesOwner(pair, cluster, renamed),
    ...immutableField(pair, crds),
    ...narrowsCrd(pair, schema),
    // This detector is loaded on demand, because building the node kinds' schemas takes longer than most reviews.
    ...(isNodeConfig(pair.latest.object) ? (await import("./nodes.ts")).disruptsNodes(pair, cluster) : []),
    ...addsPrivilege(pair, cluster),
    ...widensRbac(pair, cluster),
    ...dropsProbe(pair, cluster),
    ...restartsPods(pair),
  ];
}
