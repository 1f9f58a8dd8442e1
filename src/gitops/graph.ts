// Orders the units of one cluster, from the packages' `dependsOn` and from what their objects need.

import { describeObject } from "../objects/object.ts";
import type { Unit } from "./units.ts";
import { findWaits, type Wait } from "./waits.ts";

/** Maps the name of each unit to the names of the units that must be ready before it. */
export type Edges = ReadonlyMap<string, ReadonlySet<string>>;

export interface SyncGraph {
  readonly units: readonly Unit[];
  readonly edges: Edges;
  /** The waits that no order can satisfy. */
  readonly deadlocks: readonly Wait[];
}

export interface SyncedPackage {
  /** The package's units, in sync order. */
  readonly units: readonly Unit[];
  readonly dependsOn: readonly string[];
}

/** Builds the sync order of one cluster. The packages' `dependsOn` must have no cycle. */
export function buildGraph(packages: ReadonlyMap<string, SyncedPackage>): SyncGraph {
  const units = [...packages.values()].flatMap((each) => each.units);
  const edges = new Map(units.map((unit) => [unit.name, new Set<string>()]));
  const join = (unit: Unit, on: Unit): void => void edges.get(unit.name)?.add(on.name);
  // A dependency that has no objects is replaced by its own dependencies.
  const unitsOf = (name: string): (readonly Unit[])[] => {
    const { units: own = [], dependsOn = [] } = packages.get(name) ?? {};
    return own.length > 0 ? [own] : dependsOn.flatMap(unitsOf);
  };

  const declared: { first: Unit; workloads: Unit; last: Unit }[] = [];
  for (const { units: own, dependsOn } of packages.values()) {
    for (const [index, unit] of own.slice(1).entries()) join(unit, own[index] as Unit);
    // CRDs and Namespaces do not wait, so that two packages can use each other's kinds.
    const first = own.find(({ part }) => part !== "crds") ?? own[0];
    for (const other of dependsOn.flatMap(unitsOf)) {
      const last = other.at(-1) as Unit;
      if (first) declared.push({ first, last, workloads: other.find(({ part }) => part === "main") ?? last });
    }
  }
  for (const { first, workloads } of declared) join(first, workloads);

  const satisfy = ({ unit, on }: Pick<Wait, "unit" | "on">): boolean => {
    if (syncsAfter(edges, on.name, unit.name)) return false;
    if (!syncsAfter(edges, unit.name, on.name)) join(unit, on);
    return true;
  };
  const waits = findWaits(units);
  const deadlocks = waits.filter((wait) => wait.hard && !satisfy(wait));
  // Wait for the dependency's last unit too, unless that unit needs the dependant, as a CNI's Certificate needs
  // cert-manager.
  for (const { first, workloads, last } of declared) {
    if (last !== workloads && satisfy({ unit: first, on: last })) edges.get(first.name)?.delete(workloads.name);
  }
  for (const wait of waits) if (!wait.hard) satisfy(wait);
  return { units, edges, deadlocks };
}

/** Whether `unit` waits for `other`, directly or through other units. */
export function syncsAfter(edges: Edges, unit: string, other: string): boolean {
  const reached = new Set(edges.get(unit));
  for (const name of reached) {
    if (name === other) return true;
    for (const next of edges.get(name) ?? []) reached.add(next);
  }
  return false;
}

export function describeDeadlock({ unit, on, object, what }: Wait): string {
  return `${describeObject(object)} in unit ${unit.name} waits for ${what}, which comes with the later unit ${on.name}`;
}
