import { remember } from "../base/parallel.ts";
import { type Edges, syncsAfter } from "../gitops/graph.ts";
import { ROOT } from "../gitops/marks.ts";
import type { Unit } from "../gitops/units.ts";
import { findWaits } from "../gitops/waits.ts";
import { type KubeObject, listAt, textAt, valueAt } from "../objects/object.ts";
import type { ClusterTree } from "./cluster-tree.ts";

/** Names the Kustomizations in the same namespace that a Flux Kustomization waits for, apart from the root. */
export function dependenciesOf({ spec, metadata }: KubeObject): string[] {
  return listAt(spec, "dependsOn")
    .filter((entry) => (textAt(entry, "namespace") ?? metadata.namespace) === metadata.namespace)
    .flatMap((entry) => textAt(entry, "name") ?? [])
    .filter((name) => name !== ROOT);
}

/** Reads the order that Flux will follow from the files. They may be edited, so expect cycles and unknown names. */
export function fluxEdges({ flux, units }: ClusterTree): Edges {
  const edges = new Map(flux.map(({ object }) => [object.metadata.name, new Set(dependenciesOf(object))]));
  const suspended = flux.flatMap(({ object }) => (valueAt(object.spec, "suspend") ? object.metadata.name : []));
  if (suspended.length === 0) return edges;

  // The render drops waits on a suspended unit. That unit and those before it count as synced, so restore the waits.
  const hasSynced = (name: string): boolean => suspended.some((each) => each === name || syncsAfter(edges, each, name));
  const met = findWaits(units).filter(
    ({ unit, on, hard }) => hard && unit.package !== on.package && hasSynced(on.name),
  );
  for (const { unit, on } of met) if (!syncsAfter(edges, on.name, unit.name)) edges.get(unit.name)?.add(on.name);
  return edges;
}

/** Groups the units that may sync at once. Edges on a cycle are ignored, and a unit that Flux lacks comes last. */
export function syncWaves(tree: ClusterTree): Unit[][] {
  const edges = fluxEdges(tree);
  const waves = new Map<string, number>();
  const longestChainBefore = (name: string): number =>
    remember(waves, name, () => {
      const before = [...(edges.get(name) ?? [])].filter((on) => !syncsAfter(edges, on, name));
      return Math.max(-1, ...before.map(longestChainBefore)) + 1;
    });
  for (const name of edges.keys()) longestChainBefore(name);
  const waveOf = ({ name }: Unit): number => waves.get(name) ?? waves.size;
  return [...new Set(tree.units.map(waveOf))]
    .sort((a, b) => a - b)
    .map((wave) => tree.units.filter((unit) => waveOf(unit) === wave));
}
