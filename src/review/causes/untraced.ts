// Explains the changes that no rendered step made.

import { identityOf } from "../../objects/object.ts";
import type { Cause } from "../model.ts";
import type { ReviewedPair } from "../summary/api-surface.ts";
import type { BlamedChange } from "./blame.ts";
import { distinct, oneOf } from "./cause.ts";
import type { Otherwise } from "./fields.ts";
import type { Trace } from "./trace.ts";

/**
 * Such a change comes from one of the `untraced` inputs, which have no step, or kubegraft derived it from the package's
 * objects: an annotation from its own object, a Namespace from the objects in it, and a sync unit from all of them.
 */
export function untracedCauses(trace: Trace, untraced: readonly Cause[]): (reviewed: ReviewedPair) => Otherwise {
  const causesOf = (changes: readonly BlamedChange[]): Cause[] => distinct(changes.flatMap(({ causes }) => causes));
  const all = causesOf([...trace.values()].flat());
  const settings = untraced.filter(({ cause }) => cause === "settings");
  const arrivalsIn = (namespace: string): BlamedChange[] =>
    [...trace].flatMap(([identity, changes]) =>
      identity.split("/")[1] === namespace ? changes.filter(({ path }) => path.join() === "kind") : [],
    );

  return ({ pair, change }) =>
    (path) => {
      const { isWiring, object } = pair.latest;
      // The folded fields that kubegraft writes follow the package's revision, which every change moves.
      if (all.length > 0 && change.folded.some((field) => field.path === path)) return all;
      if (!isWiring && object.kind !== "Namespace") {
        const own = /^(metadata\.annotations|$)/.test(path) ? causesOf(trace.get(identityOf(object)) ?? []) : [];
        return [oneOf([...untraced, ...own])];
      }
      const isSetDirectly = change.change === "changed" && !/dependsOn|healthCheck/.test(path);
      if (isSetDirectly && settings.length > 0) return [oneOf(settings)];
      return [oneOf([...untraced, ...(isWiring ? all : causesOf(arrivalsIn(object.metadata.name)))])];
    };
}
