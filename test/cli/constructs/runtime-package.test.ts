import { once } from "node:events";
import { describe, expect, it } from "vitest";
import { KINDS } from "../../../src/api/kinds.ts";
import { only, report } from "../../support/checking.ts";
import { manifests, object } from "../../support/manifests.ts";
import { localProject, TestProject } from "../../support/project.ts";

const ours = (kind: string, name: string, spec: object) => ({
  apiVersion: "kubegraft.dev/v1alpha1",
  kind,
  metadata: { name },
  spec,
});
const policy = ours("NodeDisruptionPolicy", "cluster", {});
const config = (name: string) => ours("NodeConfig", name, { nodeSelector: {} });
const waitsOf = (project: TestProject, unit: string) =>
  project
    .object("Kustomization", unit, "default/flux")
    .spec.dependsOn.slice(1)
    .map(({ name }) => name);

/** Renders, and tells whether that loaded cdk8s. */
async function loadsCdk8s(project: TestProject) {
  project.write({ "spy.cjs": 'process.on("exit", () => console.log(Object.keys(require.cache).join()));' });
  const child = await project.start(["render"], ["--require", project.path("spy.cjs")]);
  let printed = "";
  child.stdout.on("data", (chunk) => (printed += chunk));
  expect(await once(child, "close")).toEqual([0, null]);
  return printed.includes("node_modules/cdk8s/lib/");
}

describe.concurrent("the package that `runtime` adds", () => {
  it("renders from one line, takes object patches, and goes away with that line", async () => {
    const project = new TestProject("runtime: true\n", {
      "patches/kubegraft/replicas.yaml":
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: { name: kubegraft-controller }\nspec: { replicas: 3 }\n",
      "patches/kubegraft/clusters/default/names.yaml":
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: { name: nodeconfigs.kubegraft.dev }\nspec: { names: { shortNames: [nc] } }\n",
      "patches/kubegraft/text.diff": "",
    });
    const { stderr } = await project.ok("update", "kubegraft");
    expect(stderr.trim()).toBe(
      "warning: patches/kubegraft/text.diff is not applied: the runtime takes only object patches",
    );
    const crds = project.objects().filter(({ kind }) => kind === "CustomResourceDefinition");
    expect(crds.map(({ spec }) => spec.names.kind).sort()).toEqual(KINDS.map(({ kind }) => kind).sort());
    expect(project.object("CustomResourceDefinition", "nodeconfigs.kubegraft.dev").spec.names.shortNames).toEqual([
      "nc",
    ]);
    expect(project.object("Deployment", "kubegraft-controller").spec.replicas).toBe(3);
    expect(project.object("Namespace", "kubegraft-system").metadata.labels).toEqual({
      "pod-security.kubernetes.io/enforce": "privileged",
    });
    expect(waitsOf(project, "kubegraft")).toEqual(["kubegraft.crds"]);
    expect(project.has("vendor")).toBe(false);

    expect((await report(project)).findings).toMatchObject([
      { rule: "stray-patch", severity: "warning", place: "patches/kubegraft/text.diff" },
      { rule: "runtime-image", severity: "warning" },
    ]);
    expect((await project.json("outdated", "kubegraft")).packages).toEqual([]);
    expect(await project.refuses(2, "patch", "save", "kubegraft", "edit")).toContain("has no source");

    project.configure("");
    expect(await project.refuses(2, "render")).toContain("has no `packages`");
    project.configure("runtime: false\n");
    await project.ok("render");
    expect(project.objects()).toEqual([]);
  });

  it("loads cdk8s only when it is on and its settings are new", async () => {
    const project = localProject({ app: manifests(object("ConfigMap", "a")) });
    await project.ok("update");
    expect(await loadsCdk8s(project)).toBe(false);
    for (const image of ["example.com/a", "example.com/b"]) {
      project.reconfigure((settings) => (settings.runtime = { image }));
      expect(await loadsCdk8s(project)).toBe(true);
    }
    expect(await loadsCdk8s(project)).toBe(false);
    expect(project.object("Deployment", "kubegraft-controller").spec.template.spec.containers[0].image).toBe(
      "example.com/b",
    );
  });

  it("syncs its CRDs first, then the disruption policy, then every NodeConfig", async () => {
    const project = localProject(
      {
        base: manifests(policy, config("base")),
        more: manifests(config("more")),
        app: manifests(object("Service", "a")),
      },
      { app: { dependsOn: ["kubegraft"] } },
      { runtime: { image: "example.com/runtime:1", agent: true } },
    );
    expect((await project.ok("update")).stderr).toBe("");
    expect(waitsOf(project, "base")).toEqual(["kubegraft.crds"]);
    expect(project.objects("default/packages/base/main")).toEqual([policy]);
    expect(waitsOf(project, "base.resources")).toEqual(["base"]);
    expect(waitsOf(project, "more.resources")).toContain("base");
    expect(waitsOf(project, "app")).toContain("kubegraft");
    expect((await report(project)).findings).toEqual([]);
  });

  it("fails by itself, and leaves a namespace that exists alone", async () => {
    const top = { runtime: { namespace: "kube-system" } };
    const project = localProject({ app: manifests(object("Service", "a")) }, {}, top);
    project.write({
      "patches/kubegraft/gone.yaml":
        "apiVersion: apps/v1\nkind: DaemonSet\nmetadata: { name: kubegraft-agent }\nspec: {}\n",
    });
    const { packages } = await project.json("update");
    expect(packages.map(({ name, status }) => `${name} ${status}`)).toEqual(["app updated", "kubegraft failed"]);
    project.remove("patches");
    await project.ok("render", "kubegraft");
    expect(project.has("rendered/default/packages/kubegraft/crds/namespace_kube-system.yaml")).toBe(false);
    expect(project.object("ClusterRoleBinding", "kubegraft-controller").subjects[0].namespace).toBe("kube-system");
  });

  it("leaves its name free in a project that does not ask for it", async () => {
    const project = localProject({ kubegraft: manifests(object("Service", "mine"), config("a")) });
    await project.ok("update", "kubegraft");
    expect(project.object("Service", "mine").metadata.namespace).toBe("kubegraft");
    expect(only("missing-crd", await report(project))[0].fix).toContain("Turn on `runtime`");
  });
});
