// Splits the difference between two sides' values into one change for each key.

import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { decodeYaml } from "../../objects/decode-yaml.ts";
import { formatPath } from "../../objects/field-path.ts";
import { type Fields, isFields, type Value, valueAt } from "../../objects/object.ts";
import { readDocuments } from "../../objects/read-yaml.ts";
import type { Release } from "../../project/clusters.ts";
import { sortedSet } from "../collections.ts";
import { merged } from "../summary/provenance.ts";

export interface KeyChange {
  readonly name: string;
  readonly path: readonly string[];
  /** The new value. It is absent if the key is removed. */
  readonly value: Value | undefined;
}

/** Merges a package's values into one map. `files` has the values files by their normalised paths. */
export function mergedValues({ values }: Release, files: ReadonlyMap<string, Buffer>): Fields {
  const documentsIn = (path: string): Value[] => {
    const text = decodeYaml(files.get(posix.normalize(path)) ?? Buffer.alloc(0), () => path);
    return readDocuments(text, path).map(({ value }) => value);
  };
  const layers = values.flatMap((layer) => (typeof layer === "string" ? documentsIn(layer) : [layer]));
  return layers.filter(isFields).reduce(merged, {});
}

/** Lists the innermost keys that differ. A list is one value, as it is for Helm. */
export function keyChanges(before: Value | undefined, after: Value | undefined, path: string[] = []): KeyChange[] {
  if (isDeepStrictEqual(before, after)) return [];
  const [old, next] = [before, after].map((value) => (value === undefined ? {} : value));
  const keys = isFields(old) && isFields(next) ? sortedSet(Object.keys(old), Object.keys(next)) : [];
  if (keys.length === 0) return [{ name: formatPath(path), path, value: after }];
  return keys.flatMap((key) => keyChanges(valueAt(old, key), valueAt(next, key), [...path, key]));
}

/** Returns a copy with one key set or removed. A map goes with its last key. */
export function withKey(values: Value | undefined, [key = "", ...rest]: readonly string[], value?: Value): Fields {
  const inner = rest.length > 0 ? withKey(valueAt(values, key), rest, value) : value;
  const isGone = inner === undefined || (rest.length > 0 && Object.keys(inner as Fields).length === 0);
  const others = Object.entries(isFields(values) ? values : {}).filter(([name]) => name !== key);
  return Object.fromEntries(isGone ? others : [...others, [key, inner]]);
}
