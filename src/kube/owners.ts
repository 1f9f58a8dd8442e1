import type { OwnerReference, Stored } from "../api/resource.ts";

/** The owner may delete the object by going away, and is told of its changes. */
export function controlledBy({ apiVersion, kind, metadata }: Stored): OwnerReference {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true };
}
