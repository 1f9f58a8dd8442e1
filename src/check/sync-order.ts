import { type Edges, syncsAfter, wavesOf } from "../gitops/graph.ts";
import { ROOT } from "../gitops/marks.ts";
import type { Unit } from "../gitops/units.ts";
import { findWaits } from "../gitops/waits.ts";
import { type KubeObject, listAt, textAt, valueAt } from "../objects/object.ts";
import type { ClusterTree } from "./cluster-tree.ts";

/** The Kustomizations of its own namespace that a Flux Kustomization waits for, apart from the root. */
export function dependenciesOf({ spec, metadata }: KubeObject): string[] {
  return listAt(spec, "dependsOn")
    .filter((entry) => (textAt(entry, "namespace") ?? metadata.namespace) === metadata.namespace)
    .flatMap((entry) => textAt(entry, "name") ?? [])
    .filter((name) => name !== ROOT);
}

/** The order that Flux will follow. Unlike a render's, it may hold cycles and unknown names. */
export function fluxEdges({ flux, units }: ClusterTree): Edges {
  const edges = new Map(flux.map(({ object }) => [object.metadata.name, new Set(dependenciesOf(object))]));
  const suspended = flux.flatMap(({ object }) => (valueAt(object.spec, "suspend") ? object.metadata.name : []));
  if (suspended.length === 0) return edges;

  // No other package waits for a suspended unit, which counts as synced along with all that came before it.
  const hasSynced = (name: string): boolean => suspended.some((each) => each === name || syncsAfter(edges, each, name));
  const met = findWaits(units).filter(
    ({ unit, on, hard }) => hard && unit.package !== on.package && hasSynced(on.name),
  );
  for (const { unit, on } of met) if (!syncsAfter(edges, on.name, unit.name)) edges.get(unit.name)?.add(on.name);
  return edges;
}

/** The units in groups that may sync at once. Edges on a cycle are left out; a unit that Flux lacks comes last. */
export function syncWaves(tree: ClusterTree): Unit[][] {
  const edges = fluxEdges(tree);
  const acyclic = new Map(
    [...edges].map(([name, before]) => [name, new Set([...before].filter((on) => !syncsAfter(edges, on, name)))]),
  );
  const waves = wavesOf(acyclic);
  const waveOf = ({ name }: Unit): number => waves.get(name) ?? waves.size;
  return [...new Set(tree.units.map(waveOf))]
    .sort((a, b) => a - b)
    .map((wave) => tree.units.filter((unit) => waveOf(unit) === wave));
}
