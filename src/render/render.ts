import { KubegraftError } from "../base/errors.ts";
import { abbreviate } from "../base/text.ts";
import { checkDependencies, type Release } from "../project/clusters.ts";
import type { Changes } from "../project/transaction.ts";
import { applyApp } from "./app/edits.ts";
import type { Attempt } from "./attempt.ts";
import type { Drafter } from "./drafts.ts";
import { finishPackage } from "./output/object-files.ts";
import { checkOwners, namespacesToCreate } from "./output/ownership.ts";
import { packageFolder } from "./output/package-folder.ts";
import type { RenderedPackage } from "./output/rendered-package.ts";
import { wiringChanges } from "./output/wiring.ts";

export interface ClusterResult {
  /** Only the files that differ from those that stand. */
  readonly changes: Changes;
  /** The packages that were rendered, and how many objects each has. */
  readonly rendered: readonly { readonly release: Release; readonly objects: number }[];
}

/** Stops, with `undefined`, after the first step in which any package fails. */
export async function renderCluster(attempt: Attempt, drafter: Drafter): Promise<ClusterResult | undefined> {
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
  // A new package that failed may be an old one under another name, and must still find it.
  const allExist = cluster.releases.every(({ name }) => written.has(name) || standing.package(name).exists);
  const retired = others.filter(({ name }) => scope.everything && allExist && !dependsOn.has(name));
  const untouched = others.filter((other) => !retired.includes(other));
  if (untouched.length > 0 && standing.predatesRoots) throw needsFullRender(cluster.name, untouched);
  checkOwners(attempt, finished, untouched);

  const changes: Changes = new Map(retired.flatMap(({ folder }) => [...folder.replaceWith(new Map())]));
  const files = new Map(untouched.map((other) => [other.name, other.outlines]));
  const rendered: { release: Release; objects: number }[] = [];
  const missing = namespacesToCreate(attempt, finished, untouched);
  for (const [release, each] of finished) {
    const namespaces = missing.get(release.name) ?? [];
    const folder = await attempt.for(release, (notify) => packageFolder(attempt, release, each, namespaces, notify));
    for (const [path, file] of folder?.changes ?? []) changes.set(path, file);
    files.set(release.name, folder?.files ?? []);
    rendered.push({ release, objects: each.files.length + namespaces.length });
  }
  if (failures.size > 0) return undefined;
  for (const { name } of retired) {
    const message = `is no longer in cluster ${cluster.name}; those of its objects that no package has will be pruned`;
    attempt.notify({ level: "notice", package: name, message });
  }
  return { changes: new Map([...changes, ...(await wiringChanges(attempt, files, dependsOn))]), rendered };
}

/** The wiring is written for the whole cluster, and would run the Jobs in the files of an earlier release again. */
function needsFullRender(cluster: string, untouched: readonly RenderedPackage[]): KubegraftError {
  const names = abbreviate(untouched.map(({ name }) => name));
  const message = `an earlier kubegraft rendered cluster ${cluster}, and this run would leave out ${names}`;
  return new KubegraftError("needs-full-render", message, {
    hint: "Run `kubegraft render` with no names first, as CHANGELOG.md says.",
  });
}
