// Steps that most scenarios share. A scenario changes the inputs as a user would, and ships them.

import { expect } from "vitest";
import { until } from "../../../testbed/cluster/until.ts";
import { deployment, hook, job } from "../../support/manifests.ts";
import type { TestProject } from "../../support/project.ts";
import type { Engine, TestBed } from "./bed.ts";
import { type Site, type SiteOptions, WAIT_SECONDS } from "./site.ts";

export const image = (name: string) => ({ containers: [{ name: "main", image: `example.com/${name}` }] });

/** A pod that cannot start without this ConfigMap or Secret. */
export const reading = (kind: "configMap" | "secret", name: string, container: object = {}) => ({
  containers: [{ ...image("app:1").containers[0], envFrom: [{ [`${kind}Ref`]: { name } }], ...container }],
});

export const hookJob = (name: string, events: string, weight = 0, pod: object = {}) =>
  hook(job(name, pod, { backoffLimit: 0 }), events, weight);

export const daemonSet = (name: string, pod: object = {}) => ({ ...deployment(name, pod), kind: "DaemonSet" });

/** Renders the project, and sets the engine up by the manual's steps. It does not wait. */
export async function start(bed: TestBed, engine: Engine, project: TestProject, options: SiteOptions = {}) {
  const site = bed.site(project, { engine, ...options });
  await commit(site);
  await site.bootstrap(engine);
  return site;
}

export async function install(bed: TestBed, engine: Engine, project: TestProject, options: SiteOptions = {}) {
  const site = await start(bed, engine, project, options);
  await site.synced();
  return site;
}

/** Updates, commits and pushes. No engine is told. */
export async function commit(site: Site) {
  await site.project.ok("update");
  await site.push();
}

export async function ship(site: Site) {
  await commit(site);
  await site.synced();
}

/** Returns a function that gives the names of the Jobs that have run since it was last called. */
export function newRuns(bed: TestBed, namespace: string) {
  let seen = 0;
  return () => {
    const runs = bed.runs(namespace).slice(seen);
    seen += runs.length;
    return runs.map(({ job, pod }) => job ?? pod);
  };
}

/** The UIDs of a namespace, without the ConfigMap that Kubernetes adds in its own time. */
export async function uidsIn(bed: TestBed, namespace: string) {
  const all = Object.entries(await bed.uids(namespace));
  return Object.fromEntries(all.filter(([name]) => !name.includes("kube-root-ca")));
}

/** Waits until a unit's status says this. */
export async function says(site: Site, unit: string, what: RegExp) {
  let message = "";
  const matches = async () => {
    message = (await site.unit(unit))?.message ?? "";
    return what.test(message);
  };
  await until(matches, { what: `${unit} to say ${what}`, seconds: WAIT_SECONDS, context: () => message });
}

/** Ten reconciliations write nothing, and no Job has run twice. */
export async function expectSteady(bed: TestBed, site: Site) {
  await site.reconcileAll({ seconds: 600 });
  const [writes, runs] = [bed.writes().length, [...bed.runs()]];
  for (let round = 0; round < 10; round++) await site.reconcileAll({ seconds: 600 });
  expect(bed.writes().slice(writes)).toEqual([]);
  expect(bed.runs()).toEqual(runs);
  const names = runs.map(({ namespace, job, container }) => `${namespace}/${job}/${container}`);
  expect(names).toEqual([...new Set(names)]);
}
