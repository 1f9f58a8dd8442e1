import { isDeepStrictEqual } from "node:util";
import { shapeOf } from "../../objects/merge-keys.ts";
import { describeObject, type KubeObject } from "../../objects/object.ts";
import { type Facts, factsOf } from "./flatten.ts";
import { followRenames, type Inventory, matchObjects } from "./successors.ts";

/** Something as upstream renders it, and as it renders with the patch. */
export interface Pair<T> {
  readonly without: T;
  readonly with: T;
}

/** One object through all four renders, under its newest names. It has no facts in a render that lacks it. */
export interface Subject {
  /** For messages. */
  readonly name: string;
  readonly before: Pair<Facts>;
  readonly after: Pair<Facts>;
}

/** One object in one version of upstream, by the identity that upstream gives it. */
type Versions = Pair<readonly KubeObject[]>;

const ABSENT: Versions = { without: [], with: [] };

/** The objects that the patch touches in either version. */
export function subjectsOf(before: Pair<Inventory>, after: Pair<Inventory>): Subject[] {
  const [old, current] = [versionsOf(before), versionsOf(after)];
  const successors = matchObjects(asUpstreamHasThem(old), asUpstreamHasThem(current));
  const claimed = new Set(successors.values());
  const histories = [
    ...[...old].map(([id, versions]) => [versions, current.get(successors.get(id) ?? "") ?? ABSENT] as const),
    ...[...current].filter(([id]) => !claimed.has(id)).map(([, versions]) => [ABSENT, versions] as const),
  ];
  return histories
    .filter((history) => history.some((versions) => !isDeepStrictEqual(versions.without, versions.with)))
    .map(([was, is]) => subjectOf(was, is));
}

/** A patch may rename an object, directly or through a hash of its content. */
function versionsOf(renders: Pair<Inventory>): Map<string, Versions> {
  const patchedIds = matchObjects(renders.without, renders.with);
  const versions = new Map<string, Versions>();
  for (const [id, objects] of renders.without) {
    const patchedId = patchedIds.get(id) ?? id;
    versions.set(id, { without: objects, with: renders.with.get(patchedId) ?? [] });
  }
  const claimed = new Set(patchedIds.values());
  for (const [id, objects] of renders.with) {
    if (!claimed.has(id)) versions.set(id, { without: [], with: objects });
  }
  return versions;
}

/** An object that the patch adds stands for itself. */
function asUpstreamHasThem(all: ReadonlyMap<string, Versions>): Inventory {
  return new Map([...all].map(([id, { without, with: patched }]) => [id, without.length > 0 ? without : patched]));
}

function subjectOf(was: Versions, is: Versions): Subject {
  const [newest] = [...is.without, ...is.with, ...was.without, ...was.with];
  const shape = shapeOf(newest);
  const lineage = { old: was.without[0], patched: was.with[0], current: is.without[0] };
  const underNewNames = (objects: readonly KubeObject[]): Facts =>
    factsOf(
      objects.map((object) => followRenames(object, lineage, shape)),
      shape,
    );
  return {
    name: newest ? describeObject(newest) : "",
    before: { without: underNewNames(was.without), with: underNewNames(was.with) },
    after: { without: factsOf(is.without, shape), with: factsOf(is.with, shape) },
  };
}
