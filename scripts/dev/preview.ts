import { isDeepStrictEqual } from "node:util";
import { identityOf, type KubeObject } from "../../src/objects/object.ts";

/**
 * Predicts the next render from the previous render and from the changes to the generated objects.
 * Returns undefined if the previous render edited more than the metadata of a changed object, as `charts/main.ts` may.
 */
export function preview(
  rendered: readonly KubeObject[],
  before: readonly KubeObject[],
  after: readonly KubeObject[],
): KubeObject[] | undefined {
  const objects = byIdentity(rendered);
  const earlier = byIdentity(before);
  for (const [identity, object] of byIdentity(after)) {
    const [was, previous] = [earlier.get(identity), objects.get(identity)];
    if (isDeepStrictEqual(object, was)) continue;
    if (was && !(previous && isDeepStrictEqual({ ...was, metadata: previous.metadata }, previous))) return undefined;
    objects.set(identity, { ...object, metadata: previous?.metadata ?? object.metadata });
  }
  return [...objects.values()];
}

export function byIdentity(objects: readonly KubeObject[]): Map<string, KubeObject> {
  return new Map(objects.map((object) => [identityOf(object), object]));
}
