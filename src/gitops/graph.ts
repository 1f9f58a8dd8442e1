import { describeObject } from "../objects/object.ts";
import { remember } from "../project/parallel.ts";
import type { Unit } from "./units.ts";
import { findWaits, type Wait } from "./waits.ts";

/** For each unit, by name, the units that must be ready first. */
export type Edges = ReadonlyMap<string, ReadonlySet<string>>;

export interface SyncGraph {
  readonly units: readonly Unit[];
  readonly edges: Edges;
  /** Waits that no order can satisfy. */
  readonly deadlocks: readonly Wait[];
}

export interface SyncedPackage {
  /** In the order that they sync. */
  readonly units: readonly Unit[];
  readonly dependsOn: readonly string[];
}

/** One cluster's sync order. `dependsOn` must have no cycle. */
export function buildGraph(packages: ReadonlyMap<string, SyncedPackage>): SyncGraph {
  const units = [...packages.values()].flatMap((each) => each.units);
  const edges = new Map(units.map((unit) => [unit.name, new Set<string>()]));
  const join = (unit: Unit, on: Unit): void => void edges.get(unit.name)?.add(on.name);
  // A dependency with no objects stands for its own dependencies.
  const lastUnits = (name: string): Unit[] => {
    const last = packages.get(name)?.units.at(-1);
    return last ? [last] : (packages.get(name)?.dependsOn ?? []).flatMap(lastUnits);
  };

  for (const { units: own, dependsOn } of packages.values()) {
    for (const [index, unit] of own.slice(1).entries()) join(unit, own[index] as Unit);
    // CRDs and Namespaces do not wait, so that two packages can use each other's kinds.
    const first = own.find(({ part }) => part !== "crds") ?? own[0];
    for (const last of dependsOn.flatMap(lastUnits)) if (first) join(first, last);
  }

  const deadlocks: Wait[] = [];
  for (const wait of findWaits(units).sort((a, b) => Number(b.hard) - Number(a.hard))) {
    if (syncsAfter(edges, wait.unit.name, wait.on.name)) continue;
    if (!syncsAfter(edges, wait.on.name, wait.unit.name)) join(wait.unit, wait.on);
    else if (wait.hard) deadlocks.push(wait);
  }
  return { units, edges, deadlocks };
}

export function syncsAfter(edges: Edges, unit: string, other: string): boolean {
  const reached = new Set(edges.get(unit));
  for (const name of reached) {
    if (name === other) return true;
    for (const next of edges.get(name) ?? []) reached.add(next);
  }
  return false;
}

/** For each unit, the length of the longest chain before it. `edges` must have no cycle. */
export function wavesOf(edges: Edges): Map<string, number> {
  const waves = new Map<string, number>();
  const waveOf = (name: string): number =>
    remember(waves, name, () => Math.max(-1, ...[...(edges.get(name) ?? [])].map(waveOf)) + 1);
  for (const name of edges.keys()) waveOf(name);
  return waves;
}

export function describeDeadlock({ unit, on, object, what }: Wait): string {
  return `${describeObject(object)} in unit ${unit.name} waits for ${what}, which comes with the later unit ${on.name}`;
}
