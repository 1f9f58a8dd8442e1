import { isDeepStrictEqual } from "node:util";
import type { Notify } from "../../base/notice.ts";
import { track } from "../../base/progress.ts";
import type { AppChart, AppInput } from "../../constructs/app-protocol.ts";
import { customKinds } from "../../objects/crds.ts";
import { describeObject, identityOf, type KubeObject } from "../../objects/object.ts";
import { ownChartRelease } from "../../project/clusters.ts";
import { APP_FILE } from "../../project/layout.ts";
import { declaredNames } from "../../project/project.ts";
import type { Attempt, Draft } from "../attempt.ts";
import { findGenerated, holdsGeneratedSecret } from "../generated/fields.ts";
import { withCommittedValues } from "../generated/keep.ts";
import { shapeObjects } from "../patch.ts";
import { clusterScopes, guessWarnings, Placer, type Scopes } from "../scope.ts";
import { AppError } from "./process.ts";

export interface Edited {
  readonly drafts: readonly Draft[];
  /** Dependencies declared in code, for every chart of the app, rendered now or not. */
  readonly dependsOn: ReadonlyMap<string, readonly string[]>;
}

/** Passes the drafts through `charts/main.ts`, which edits them and adds charts of its own. */
export async function applyApp(attempt: Attempt, drafts: readonly Draft[], vendoredScopes: Scopes): Promise<Edited> {
  const { scope, cluster } = attempt;
  const { project } = scope;
  if (!project.hasApp) return { drafts, dependsOn: new Map() };

  const probed = new Map(drafts.flatMap(({ release, probe }) => (probe ? [[release.name, probe] as const] : [])));
  const input = appInput(attempt, drafts);
  let charts: readonly AppChart[];
  let probes: readonly AppChart[] = [];
  let copies = false;
  try {
    charts = await track("running", APP_FILE, scope.runApp(input, attempt.notify));
    if (charts.some(({ name }) => probed.has(name))) {
      const packages = input.packages.map((each) => ({
        ...each,
        objects: [...(probed.get(each.name) ?? each.objects)],
      }));
      // Another package's copy of a generated value is not kept by itself: it follows the original.
      const all = await scope.runApp({ ...input, packages }, () => {});
      probes = all.filter(({ name }) => probed.has(name));
      copies = all.some((chart, index) => !probed.has(chart.name) && !isDeepStrictEqual(chart, charts[index]));
    }
  } catch (error) {
    const blamed = error instanceof AppError && drafts.find(({ release }) => release.name === error.package);
    if (!blamed) throw error;
    attempt.failures.set(blamed.release, error);
    return { drafts: [], dependsOn: new Map() };
  }

  const ownKinds = customKinds(charts.flatMap(({ objects }) => objects));
  const scopes = new Map([...vendoredScopes, ...clusterScopes(ownKinds, project.config.scopes)]);
  const edited = new Map(drafts.map((draft) => [draft.release.name, draft]));
  for (const chart of charts) {
    const release = chart.own ? ownChartRelease(cluster, chart.name, chart.namespace) : edited.get(chart.name)?.release;
    if (release === undefined || scope.held.has(release.vendored)) continue;
    const placer = new Placer(scopes);
    const finish = (objects: readonly KubeObject[], notify: Notify): KubeObject[] =>
      chart.own
        ? shapeObjects(project.root, release, new Map(), objects, placer, notify)
        : placer.place(objects, release.namespace);
    const probe = probes.find(({ name }) => name === chart.name)?.objects;
    const written = chart.own || (edited.get(chart.name)?.written ?? false);
    await attempt.for(release, (notify) => {
      const draft = {
        ...edited.get(chart.name),
        release,
        written,
        objects: finish(chart.objects, notify),
        probe: probe && finish(probe, () => {}),
      };
      edited.set(chart.name, draft);
      if (copies && written) warnOfStrayCopies(attempt, draft, notify);
      guessWarnings(scopes, placer.placements).forEach(notify);
    });
  }
  return { drafts: [...edited.values()], dependsOn: new Map(charts.map(({ name, dependsOn }) => [name, dependsOn])) };
}

/** What is kept of a field is its state after the app's edits, and the app is given the state before them. */
function warnOfStrayCopies(attempt: Attempt, { release, objects, probe }: Draft, notify: Notify): void {
  if (probe === undefined) return;
  const entries = findGenerated(objects, probe);
  const kept = withCommittedValues(entries, attempt.committed(release, entries));
  for (const object of objects.filter((each, index) => !isDeepStrictEqual(each, kept[index]))) {
    const message = `the app moves or changes what is generated in ${describeObject(object)}, so a copy of that in another package will not match it; do this with an object patch`;
    notify({ level: "warning", message });
  }
}

export function appInput(attempt: Attempt, drafts: readonly Draft[]): AppInput {
  const { scope, cluster, standing } = attempt;
  const packages = cluster.releases.map((release) => {
    const { name, namespace, secrets } = release;
    const draft = drafts.find((each) => each.release === release);
    const entries = draft ? findGenerated(draft.objects, draft.probe ?? []) : standing.package(name).objects;
    const objects = draft?.probe
      ? withCommittedValues(entries, attempt.committed(release, entries))
      : entries.map(({ object }) => object);
    const hidden =
      secrets === "plain" ? [] : entries.filter(holdsGeneratedSecret).map(({ object }) => identityOf(object));
    return { name, namespace, objects, hidden, frozen: draft === undefined };
  });
  return { cluster: cluster.name, declared: declaredNames(scope.project), packages };
}
