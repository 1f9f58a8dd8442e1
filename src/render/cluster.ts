import { argoApplications, fluxKustomizations } from "../gitops/engines.ts";
import { buildGraph, describeDeadlock, type SyncedPackage } from "../gitops/graph.ts";
import type { Unit } from "../gitops/units.ts";
import type { KubeObject } from "../objects/object.ts";
import { checkDependencies, type Release } from "../project/clusters.ts";
import { compareText } from "../project/text.ts";
import type { Changes } from "../project/transaction.ts";
import { applyApp } from "./app-edits.ts";
import type { Attempt } from "./attempt.ts";
import type { Drafter } from "./drafts.ts";
import { checkOwners, namespacesToCreate } from "./ownership.ts";
import { finishPackage } from "./package-files.ts";
import { packageFolder } from "./package-folder.ts";
import { KUSTOMIZATION_FILE, kustomizationFile, markedText, type RenderedFolder } from "./rendered-folder.ts";

export interface RenderedCluster {
  /** Only the files that differ from those that stand. */
  readonly changes: Changes;
  /** The packages that were rendered, and how many objects each has. */
  readonly rendered: readonly { readonly release: Release; readonly objects: number }[];
}

/** Stops, with `undefined`, after the first step in which any package fails. */
export async function renderCluster(attempt: Attempt, drafter: Drafter): Promise<RenderedCluster | undefined> {
  const { scope, cluster, standing, failures } = attempt;
  const { project } = scope;

  const loaded = await drafter.draft();
  if (failures.size > 0) return undefined;
  const edited = await applyApp(attempt, loaded.drafts, loaded.scopes);
  if (failures.size > 0) return undefined;

  const dependsOn = new Map(edited.dependsOn);
  for (const release of cluster.releases)
    dependsOn.set(release.name, [...release.dependsOn, ...(dependsOn.get(release.name) ?? [])]);
  checkDependencies(cluster.name, dependsOn, project.configFile);

  const { finished } = loaded;
  for (const draft of edited.drafts.filter(({ written }) => written)) {
    await attempt.for(draft.release, async (notify) =>
      finished.set(draft.release, await finishPackage(attempt, draft, notify)),
    );
  }
  if (failures.size > 0) return undefined;

  const written = new Set([...finished.keys()].map(({ name }) => name));
  const others = standing.packages.filter(({ name }) => !written.has(name));
  const retired = others.filter(({ name }) => scope.everything && !dependsOn.has(name));
  const untouched = others.filter((other) => !retired.includes(other));
  checkOwners(attempt, finished, untouched);

  const changes: Changes = new Map(retired.flatMap(({ folder }) => [...folder.replaceWith(new Map())]));
  const units = new Map(untouched.map((other) => [other.name, other.units]));
  const rendered: { release: Release; objects: number }[] = [];
  const missing = namespacesToCreate(attempt, finished, untouched);
  for (const [release, each] of finished) {
    const namespaces = missing.get(release.name) ?? [];
    const folder = await attempt.for(release, (notify) => packageFolder(attempt, release, each, namespaces, notify));
    for (const [path, file] of folder?.changes ?? []) changes.set(path, file);
    units.set(release.name, folder?.units ?? []);
    rendered.push({ release, objects: each.files.length + namespaces.length });
  }
  if (failures.size > 0) return undefined;
  for (const { name } of retired)
    attempt.notify({
      level: "notice",
      package: name,
      message: `is no longer in cluster ${cluster.name}; its objects will be pruned`,
    });
  return { changes: new Map([...changes, ...engineChanges(attempt, units, dependsOn)]), rendered };
}

/** The Flux and Argo CD files, from all that stands once this render is written. */
function engineChanges(
  attempt: Attempt,
  units: ReadonlyMap<string, readonly Unit[]>,
  dependsOn: ReadonlyMap<string, readonly string[]>,
): Changes {
  const { scope, cluster, standing } = attempt;
  const { config } = scope.project;
  const packages = new Map<string, SyncedPackage>();
  for (const name of [...units.keys()].sort(compareText)) {
    packages.set(name, { units: units.get(name) ?? [], dependsOn: dependsOn.get(name) ?? [] });
    for (const absent of (dependsOn.get(name) ?? []).filter((dependency) => !units.has(dependency))) {
      attempt.notify({
        level: "warning",
        package: name,
        message: `does not wait for ${absent}, which is not rendered yet`,
      });
    }
  }
  const graph = buildGraph(packages);
  for (const wait of graph.deadlocks) {
    attempt.notify({
      level: "warning",
      package: wait.unit.package,
      message: `a first sync cannot finish: ${describeDeadlock(wait)}`,
    });
  }
  // Flux takes a missing folder for an error, so an empty cluster still gets one; a project with nothing rendered does
  // not.
  const flux = standing.engineFolder("flux");
  const wanted = packages.size > 0 || flux.ownFiles.length > 0;
  return new Map([
    ...engineFiles(flux, wanted ? fluxKustomizations(config, cluster, graph) : undefined),
    ...engineFiles(
      standing.engineFolder("argo"),
      wanted && config.argo ? argoApplications(config, cluster, graph) : undefined,
    ),
  ]);
}

function engineFiles(folder: RenderedFolder, objects: readonly KubeObject[] | undefined): Changes {
  const contents = new Map<string, Buffer>();
  for (const object of objects ?? []) {
    const name = `${object.kind.toLowerCase()}_${object.metadata.name}.yaml`;
    contents.set(name, Buffer.from(markedText(name, object)));
  }
  if (objects) contents.set(KUSTOMIZATION_FILE, kustomizationFile([...contents.keys()].sort()));
  return folder.replaceWith(contents);
}
