import { remember } from "../base/parallel.ts";
import { sha256 } from "../base/tree.ts";
import { builtinScope } from "../objects/builtin.ts";
import { groupKindOf, groupOf, identityOf, type KubeObject } from "../objects/object.ts";

/** This length leaves room for the folders on Windows, where a whole path may have 260 characters. */
const MAX_STEM = 120;
/** These built-in groups repeat kinds that another built-in group has. */
const TWIN_GROUPS = ["extensions", "events.k8s.io"];

/**
 * Names a file `kind[.group]_[namespace_]name.yaml`, with no group for built-in kinds and no namespace for the package's own.
 * Where a name cannot be spelled exactly in lower case on every file system, a digest of the identity tells it apart.
 */
export function fileNameOf(object: KubeObject, home: string, { withDigest = false } = {}): string {
  const { namespace, name } = object.metadata;
  const groupKind = groupKindOf(object);
  const builtIn = builtinScope(groupKind) !== undefined && !TWIN_GROUPS.includes(groupOf(object.apiVersion));
  const parts = [
    (builtIn ? object.kind : groupKind).toLowerCase(),
    ...(namespace && namespace !== home ? [namespace] : []),
    name,
  ];
  const spelled = parts
    .map((part) => part.toLowerCase().replace(/[^a-z0-9.-]+/g, "-"))
    .join("_")
    .slice(0, MAX_STEM);
  const exact = !withDigest && spelled === parts.join("_") && !parts.some((part) => part.includes("_"));
  return exact ? `${spelled}.yaml` : `${spelled}+${sha256(identityOf(object)).slice(-10)}.yaml`;
}

/** Gives each object a name of its own, even where two kinds differ only in case. */
export function fileNamesOf(objects: readonly KubeObject[], home: string): Map<KubeObject, string> {
  const byName = new Map<string, KubeObject[]>();
  for (const object of objects) remember(byName, fileNameOf(object, home), () => []).push(object);
  return new Map(
    [...byName].flatMap(([name, claimants]) =>
      claimants.map(
        (object) => [object, claimants.length === 1 ? name : fileNameOf(object, home, { withDigest: true })] as const,
      ),
    ),
  );
}
