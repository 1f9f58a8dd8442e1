import { isDeepStrictEqual } from "node:util";
import { identityOf, type KubeObject } from "../../src/objects/object.ts";

/**
 * What the next render will give, worked out from the last one and from how the generated objects changed since.
 * Undefined where the render changed more than an object's metadata, as `charts/main.ts` may: only it can tell then.
 */
export function preview(
  rendered: readonly KubeObject[],
  before: readonly KubeObject[],
  after: readonly KubeObject[],
): KubeObject[] | undefined {
  const objects = byIdentity(rendered);
  const earlier = byIdentity(before);
  for (const [identity, object] of byIdentity(after)) {
    const [was, standing] = [earlier.get(identity), objects.get(identity)];
    if (isDeepStrictEqual(object, was)) continue;
    if (was && !(standing && isDeepStrictEqual({ ...was, metadata: standing.metadata }, standing))) return undefined;
    objects.set(identity, { ...object, metadata: standing?.metadata ?? object.metadata });
  }
  return [...objects.values()];
}

export function byIdentity(objects: readonly KubeObject[]): Map<string, KubeObject> {
  return new Map(objects.map((object) => [identityOf(object), object]));
}
