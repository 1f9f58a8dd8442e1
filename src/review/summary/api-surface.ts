// Sums up the changes to a package's RBAC objects and CRDs in a few phrases.

import { plural } from "../../base/text.ts";
import { customKinds, isCrd } from "../../objects/crds.ts";
import type { KubeObject } from "../../objects/object.ts";
import { groupsOf, without } from "../collections.ts";
import type { ObjectChange, ObjectPair } from "../model.ts";
import { code, listed, type Phrase } from "../phrase.ts";
import { beyond, isRbac, rightsOf } from "../rights.ts";

export interface ReviewedPair {
  readonly pair: ObjectPair;
  readonly change: ObjectChange;
}

export function rbacSummary(judged: readonly ReviewedPair[]): Phrase[] {
  const rbac = judged.filter(({ pair }) => isRbac(pair.latest.object));
  const named = ({ change }: ReviewedPair): Phrase => code(`${change.kind} ${change.name}`);
  const changed = rbac.flatMap((each) => {
    const { before, after } = each.pair;
    if (!before || !after) return [];
    const [old, next] = [rightsOf(before.object), rightsOf(after.object)];
    const counts = Object.entries({ gains: beyond(next, old).length, loses: beyond(old, next).length });
    const rights = counts.filter(([, count]) => count > 0).map(([verb, count]) => `${verb} ${plural(count, "right")}`);
    const parts = ["subjects", "roleRef", "aggregationRule"].filter((part) =>
      each.change.fields.some(({ path }) => path.startsWith(part)),
    );
    const what = listed([...rights, ...parts.map((part) => `changes its ${part}`)]);
    return what === "" ? [] : `${named(each)} ${what}`;
  });
  return [...changed, ...arrivalsAndDepartures(rbac, named)];
}

export function crdSummary(judged: readonly ReviewedPair[]): Phrase[] {
  const crds = judged.filter(({ pair }) => isCrd(pair.latest.object));
  const named = ({ pair }: ReviewedPair): Phrase =>
    code(customKinds([pair.latest.object])[0]?.kind || pair.latest.object.metadata.name);
  const changed = crds.flatMap((each) => {
    const { before, after } = each.pair;
    const what = before && after ? crdChange(before.object, after.object, each.change) : "";
    return what === "" ? [] : { name: named(each), what };
  });
  return [
    ...arrivalsAndDepartures(crds, named),
    ...groupsOf(changed, ({ what }) => what).map((same) => `${listed(same.map(({ name }) => name))}: ${same[0].what}`),
  ];
}

function crdChange(before: KubeObject, after: KubeObject, { schema, fields }: ObjectChange): Phrase {
  const [old = [], next = []] = [before, after].map((crd) => customKinds([crd])[0]?.servedVersions);
  const versions = Object.entries({ serves: without(next, old), "stops serving": without(old, next) });
  // A field counts once, however many versions have it.
  const counts = (["added", "removed", "tightened", "loosened", "changed"] as const)
    .map((kind) => ({
      kind,
      count: new Set(schema.filter(({ change }) => change === kind).map(({ path }) => path)).size,
    }))
    .filter(({ count }) => count > 0);
  const parts = [
    ...versions.filter(([, names]) => names.length > 0).map(([verb, names]) => `${verb} ${listed(names.map(code))}`),
    ...counts.map(({ kind, count }, index) => `${index === 0 ? plural(count, "field") : count} ${kind}`),
  ];
  return parts.length > 0 ? parts.join(", ") : fields.length > 0 ? "changes outside its schema" : "";
}

function arrivalsAndDepartures(judged: readonly ReviewedPair[], named: (each: ReviewedPair) => Phrase): Phrase[] {
  return Object.entries({ adds: "added", removes: "removed" }).flatMap(([verb, change]) => {
    const names = judged.filter((each) => each.change.change === change).map(named);
    return names.length > 0 ? `${verb} ${listed(names, 6)}` : [];
  });
}
