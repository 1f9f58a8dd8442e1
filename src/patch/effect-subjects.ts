import { isDeepStrictEqual } from "node:util";
import { shapeOf } from "../objects/merge-keys.ts";
import { describeObject, type KubeObject } from "../objects/object.ts";
import { type Facts, factsOf } from "./effect-facts.ts";
import { type Inventory, noiseKey } from "./effect-noise.ts";
import { followRenames, matchObjects } from "./effect-successors.ts";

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
  isNoise(slot: string): boolean;
}

/** One object in one version of upstream, by the identity that upstream gives it. */
type Versions = Pair<readonly KubeObject[]> & { readonly identities: readonly string[] };

const ABSENT: Versions = { without: [], with: [], identities: [] };

/** The objects that the patch touches in either version. */
export function subjectsOf(before: Pair<Inventory>, after: Pair<Inventory>, noise: ReadonlySet<string>): Subject[] {
  const [old, current] = [versionsOf(before), versionsOf(after)];
  const successors = matchObjects(asUpstreamHasThem(old), asUpstreamHasThem(current));
  const claimed = new Set(successors.values());
  const histories = [
    ...[...old].map(([id, versions]) => [versions, current.get(successors.get(id) ?? "") ?? ABSENT] as const),
    ...[...current].filter(([id]) => !claimed.has(id)).map(([, versions]) => [ABSENT, versions] as const),
  ];
  return histories
    .filter((history) => history.some((versions) => !isDeepStrictEqual(versions.without, versions.with)))
    .map(([was, is]) => subjectOf(was, is, noise));
}

/** A patch may rename an object, directly or through a hash of its content. */
function versionsOf(renders: Pair<Inventory>): Map<string, Versions> {
  const patchedIds = matchObjects(renders.without, renders.with);
  const versions = new Map<string, Versions>();
  for (const [id, objects] of renders.without) {
    const patchedId = patchedIds.get(id) ?? id;
    versions.set(id, { without: objects, with: renders.with.get(patchedId) ?? [], identities: [id, patchedId] });
  }
  const claimed = new Set(patchedIds.values());
  for (const [id, objects] of renders.with) {
    if (!claimed.has(id)) versions.set(id, { without: [], with: objects, identities: [id] });
  }
  return versions;
}

/** An object that the patch adds stands for itself. */
function asUpstreamHasThem(all: ReadonlyMap<string, Versions>): Inventory {
  return new Map([...all].map(([id, { without, with: patched }]) => [id, without.length > 0 ? without : patched]));
}

function subjectOf(was: Versions, is: Versions, noise: ReadonlySet<string>): Subject {
  const [newest] = [...is.without, ...is.with, ...was.without, ...was.with];
  const shape = shapeOf(newest);
  const lineage = { old: was.without[0], patched: was.with[0], current: is.without[0] };
  const underNewNames = (objects: readonly KubeObject[]): Facts =>
    factsOf(
      objects.map((object) => followRenames(object, lineage, shape)),
      shape,
    );
  const identities = [...was.identities, ...is.identities];
  return {
    name: newest ? describeObject(newest) : "",
    before: { without: underNewNames(was.without), with: underNewNames(was.with) },
    after: { without: factsOf(is.without, shape), with: factsOf(is.with, shape) },
    isNoise: (slot) => identities.some((identity) => noise.has(noiseKey(identity, slot))),
  };
}
