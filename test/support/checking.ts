import { delimiter, dirname } from "node:path";
import type { CheckReport, MergedFinding } from "../../src/check/check.ts";
import { manifests } from "./manifests.ts";
import { localProject, type TestProject } from "./project.ts";
import { tool } from "./readers.ts";

export const report = (project: TestProject, ...flags: string[]): Promise<CheckReport> =>
  project.json("check", ...flags);

/** Lends the project the installed servers, which its empty cache would otherwise install again. */
export async function withServers(project: TestProject) {
  const tools = await Promise.all((["helm", "sops", "etcd", "kube-apiserver"] as const).map(tool));
  project.env.PATH = [...tools.map(dirname), process.env.PATH].join(delimiter);
  return project;
}

export const serverReport = async (project: TestProject) => report(await withServers(project), "--server");

export const only = (rule: string, { findings }: CheckReport): MergedFinding[] =>
  findings.filter((each) => each.rule === rule);

export const findings = async (project: TestProject, rule: string) => only(rule, await report(project));

/** A `localProject`, vendored and rendered. */
export async function rendered(...args: Parameters<typeof localProject>) {
  const project = localProject(...args);
  await project.ok("update");
  return project;
}

/** Vendors and renders one package, `app`, that holds these objects. */
export const app = (objects: object[], top: object = {}) => rendered({ app: manifests(...objects) }, {}, top);

/** How many objects a cluster has. An overlay and a merge patch hold none of their own. */
export const objectCount = (project: TestProject, cluster: string) =>
  ["packages", "root", "flux", "argo"]
    .flatMap((folder) => project.objects(`${cluster}/${folder}`))
    .filter(({ kind }) => kind).length;

/** The one file below a folder whose path matches. */
export function fileOf(project: TestProject, pattern: RegExp, folder = "rendered") {
  const [path, ...others] = Object.keys(project.files(folder)).filter((each) => pattern.test(each));
  if (path === undefined || others.length > 0) throw new Error(`${pattern} must match one file in ${folder}`);
  return `${folder}/${path}`;
}

/** The text of the line that a finding points at. */
export function lineAt(project: TestProject, { place }: MergedFinding) {
  const [path = "", line] = place.split(":");
  return project.read(path).split("\n")[Number(line) - 1]?.trim();
}

/** Moves a rendered file to another unit of its package, as a bad merge might. */
export function moveToUnit(project: TestProject, path: string, part: string) {
  project.write({ [path.replace(/[^/]+(?=\/[^/]+$)/, part)]: project.read(path) });
  project.remove(path);
}
