import { cpSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import YAML from "yaml";
import { tempFolder } from "./folders.ts";
import { localProject, type TestProject } from "./project.ts";
import { kustomizeBuild } from "./readers.ts";

export const ARGO = { argo: { repo: "https://git.example.com/platform.git" } };

export async function rendered(upstreams: Record<string, Record<string, string>>, settings = {}, top = {}) {
  const project = localProject(upstreams, settings, top);
  return Object.assign(project, await project.ok("update"));
}

/** Replaces a package's upstream, and updates. */
export function upgrade(project: TestProject, files: Record<string, string>, name = "a") {
  project.replace(`upstream/${name}`, files);
  return project.ok("update");
}

/** The objects of each of a package's folders. */
export function layout(project: TestProject, name = "a") {
  const parts = Object.keys(project.files(`rendered/default/packages/${name}`)).flatMap(
    (path) => /^(.*)\/kustomization/.exec(path)?.[1] ?? [],
  );
  return Object.fromEntries(parts.map((part) => [part, namesOf(project.objects(`default/packages/${name}/${part}`))]));
}

export const namesOf = (objects) => objects.map(({ kind, metadata }) => `${kind} ${metadata.name}`);

/** An engine's Kustomizations or Applications, by name. */
export const unitsOf = (project: TestProject, engine: "flux" | "argo", cluster = "default") =>
  Object.fromEntries(project.objects(`${cluster}/${engine}`).map((unit) => [unit.metadata.name, unit]));

/** What each Kustomization waits for, apart from the root. */
export const edges = (project: TestProject) =>
  Object.fromEntries(
    project
      .objects("default/flux")
      .map(({ metadata, spec }) => [metadata.name, spec.dependsOn.slice(1).map(({ name }) => name)]),
  );

/** Runs the real kustomize on a unit's folder, with the patches and components that both engines would add to it. */
export async function built(project: TestProject, { spec }, patches = spec.patches ?? spec.source?.kustomize?.patches) {
  const copy = tempFolder();
  cpSync(project.path("rendered"), join(copy, "rendered"), { recursive: true });
  const path = posix.join(spec.path ?? spec.source.path, "kustomization.yaml");
  const kustomization = YAML.parse(project.read(path));
  const added = { components: spec.components, patches: [...(kustomization.patches ?? []), ...(patches ?? [])] };
  writeFileSync(join(copy, path), JSON.stringify({ ...kustomization, ...added }));
  const output = await kustomizeBuild(join(copy, posix.dirname(path)));
  return YAML.parseAllDocuments(output).map((document) => document.toJS());
}
