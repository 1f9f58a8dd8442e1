import { NODE_CONFIG } from "../../gitops/needs.ts";
import { groupKindOf, type KubeObject } from "../../objects/object.ts";
import type { ClusterDiff, Pair, SchemaChange } from "../model.ts";
import type { Risk } from "./catalogue.ts";
import { immutableField } from "./immutable.ts";
import { movesOwner } from "./moves.ts";
import { narrowsCrd } from "./narrowing.ts";
import { dropsProbe, restartsPods } from "./pods.ts";
import { addsPrivilege } from "./privilege.ts";
import { widensRbac } from "./rbac.ts";
import { deletesCrd, deletesData } from "./removal.ts";

export interface Surroundings {
  readonly cluster: ClusterDiff;
  /** Those at HEAD that were read. */
  readonly crds: readonly KubeObject[];
  /** The new name of a package, by its old one. */
  readonly renamed: ReadonlyMap<string, string>;
}

export function isNodeConfig(object: KubeObject): boolean {
  return groupKindOf(object) === NODE_CONFIG;
}

export async function risksOf(
  pair: Pair,
  schema: readonly SchemaChange[],
  { cluster, crds, renamed }: Surroundings,
): Promise<Risk[]> {
  return [
    ...deletesData(pair, cluster),
    ...deletesCrd(pair, cluster),
    ...movesOwner(pair, cluster, renamed),
    ...immutableField(pair, crds),
    ...narrowsCrd(pair, schema),
    // Loaded late, because building the node kinds' schemas takes longer than most reviews.
    ...(isNodeConfig(pair.latest.object) ? (await import("./nodes.ts")).disruptsNodes(pair, cluster) : []),
    ...addsPrivilege(pair, cluster),
    ...widensRbac(pair, cluster),
    ...dropsProbe(pair, cluster),
    ...restartsPods(pair),
  ];
}
