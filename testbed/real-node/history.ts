import type { Resource, Stored } from "../../src/api/resource.ts";
import type { Selection } from "../../src/kube/client.ts";
import { Store } from "../../src/kube/store.ts";
import { SILENT } from "../cluster/kubelets.ts";
import type { Site } from "./site.ts";

/** Returns a growing list of every version of the selected objects, oldest first. Polling would miss brief states. */
export async function history<T extends Stored>(site: Site, resource: Resource<T>, selection: Selection): Promise<T[]> {
  const versions: T[] = [];
  const store = await new Store(site.client, resource, selection).start(site.signal, SILENT);
  store.onChange(({ latest }) => versions.push(latest));
  return versions;
}

/** Returns the sequence of states that the versions went through, without consecutive repeats. */
export function stages<T>(versions: readonly T[], stateOf: (version: T) => string | undefined): string[] {
  return versions.flatMap((version) => stateOf(version) ?? []).filter((state, index, all) => state !== all[index - 1]);
}
