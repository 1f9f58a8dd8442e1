import { isDeepStrictEqual } from "node:util";
import { type FieldPath, isFields, textAt, type Value, valueAt } from "./object.ts";

export interface Difference {
  readonly path: FieldPath;
  /** The path with list items named as in `b` instead of numbered, so it survives an upgrade that reorders them. */
  readonly stablePath: FieldPath;
}

/** Finds where two renders of one template differ. A map or list with other keys or another length is one place. */
export function differences(
  a: Value | undefined,
  b: Value | undefined,
  path: FieldPath = [],
  stablePath: FieldPath = [],
): Difference[] {
  if (a === b || isDeepStrictEqual(a, b)) return [];
  if (Array.isArray(a) && Array.isArray(b) && a.length === b.length) {
    const names = b.map((item) => textAt(item, "name"));
    const named = new Set(names).size === names.length;
    return a.flatMap((item, index) =>
      differences(item, b[index], [...path, index], [...stablePath, (named && names[index]) || index]),
    );
  }
  if (isFields(a) && isFields(b) && isDeepStrictEqual(Object.keys(a).sort(), Object.keys(b).sort())) {
    return Object.keys(a)
      .sort()
      .flatMap((key) => differences(valueAt(a, key), valueAt(b, key), [...path, key], [...stablePath, key]));
  }
  return [{ path, stablePath }];
}
