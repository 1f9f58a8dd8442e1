import type { OwnerReference, Stored } from "../api/resource.ts";

/** Returns a controller reference to this owner. Deleting the owner then also deletes the object that has it. */
export function controlledBy({ apiVersion, kind, metadata }: Stored): OwnerReference {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true };
}

export function controllerOf({ metadata }: Stored): OwnerReference | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}
