import { GROUP } from "../../api/names.ts";
import type { Node } from "../../kube/resources.ts";
import type { RolloutFleet } from "./fleet.ts";

/** Marks a cordon as ours. It is set and removed in the same write as the cordon. */
const CORDON_ANNOTATION = `${GROUP}/cordoned`;

export function hasOurCordon({ metadata }: Node): boolean {
  return metadata.annotations?.[CORDON_ANNOTATION] !== undefined;
}

export async function cordon(fleet: RolloutFleet, node: Node): Promise<Node> {
  if (node.spec?.unschedulable) return node;
  return fleet.patchNode(node, { unschedulable: true, annotations: { [CORDON_ANNOTATION]: "true" } });
}

export async function uncordon(fleet: RolloutFleet, node: Node): Promise<Node> {
  if (!hasOurCordon(node)) return node;
  return fleet.patchNode(node, { unschedulable: null, annotations: { [CORDON_ANNOTATION]: null } });
}
