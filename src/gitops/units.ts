import type { KubeObject } from "../objects/object.ts";

export const PHASES = ["crds", "pre", "main", "resources", "post"] as const;
export type Phase = (typeof PHASES)[number];

/** A unit's folder in its package: a phase, or `pre.2` for hook Jobs that must follow those of `pre`. */
export type Part = Phase | `${"pre" | "post"}.${number}`;

/** One step of a package's sync. Under Flux, each unit is one Kustomization. */
export interface Unit {
  readonly name: string;
  readonly package: string;
  readonly part: Part;
  readonly objects: readonly KubeObject[];
}

export function isPart(folder: string): folder is Part {
  return /^(crds|main|resources|(pre|post)(\.[1-9]\d*)?)$/.test(folder);
}

export function phaseOf(part: Part): Phase {
  return part.split(".")[0] as Phase;
}

/** Returns a part's position within its phase: 1 for `pre`, and 2 for `pre.2`. */
export function stepOf(part: Part): number {
  return Number(part.split(".")[1] ?? 1);
}

export function compareParts(a: Part, b: Part): number {
  return PHASES.indexOf(phaseOf(a)) - PHASES.indexOf(phaseOf(b)) || stepOf(a) - stepOf(b);
}

/** Names a unit. Clusters know their units by these names, so the names must never change. */
export function unitName(name: string, part: Part): string {
  return part === "main" ? name : `${name}.${part}`;
}

/** Returns the package that a unit's name starts with. A package's name holds no dot. */
export function packageOfUnit(name: string): string {
  return name.split(".")[0] ?? "";
}

/** Groups a package's objects into units, in sync order. */
export function unitsOf(name: string, placed: readonly { readonly part: Part; readonly object: KubeObject }[]): Unit[] {
  return [...new Set(placed.map(({ part }) => part))].sort(compareParts).map((part) => ({
    name: unitName(name, part),
    package: name,
    part,
    objects: placed.filter((entry) => entry.part === part).map(({ object }) => object),
  }));
}
