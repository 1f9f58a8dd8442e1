// Builds patches for kustomize, which both engines run.

import type { Fields, KubeObject } from "../objects/object.ts";
import { writeYaml } from "../objects/write-yaml.ts";

/** Returns a target that selects one object. The name is escaped, as kustomize reads it as a regular expression. */
export function targetOf({ kind, metadata }: KubeObject): Fields {
  return { kind, name: metadata.name.replace(/[^\w:-]/g, "\\$&"), namespace: metadata.namespace };
}

export function jsonPatch(target: Fields, operations: Fields[]): Fields {
  return { target, patch: writeYaml(operations) };
}

export function pointerTo(parent: string, key: string): string {
  return `${parent}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
}

/** kustomize requires a kind and a name in a strategic merge patch, although it selects by `target` alone. */
function mergePatch(target: Fields, metadata: Fields, rest: Fields = {}): Fields {
  return { target, patch: writeYaml({ kind: "Any", metadata: { name: "any", ...metadata }, ...rest }) };
}

export function annotating(target: Fields, annotations: Fields): Fields {
  return mergePatch(target, { annotations });
}

export function deleting(target: Fields): Fields {
  return mergePatch(target, {}, { $patch: "delete" });
}
