import { readFileSync } from "node:fs";
import { beforeAll, expect, it } from "vitest";
import { readTree } from "../../src/system/files.ts";
import { under } from "../support/archives.ts";
import { tempFolder, textsOf } from "../support/folders.ts";
import { gitRepository } from "../support/git.ts";
import { serveFiles } from "../support/http.ts";
import { CHECKOUT, TestProject } from "../support/project.ts";
import { describeShared, shared } from "../support/shared.ts";

const GRAFANA = ["v5.4.1", "v5.6.0", "v5.12.0", "v5.13.0"];
const CDI = ["v1.62.0", "v1.64.0", "v1.66.0"];
const CDI_RELEASES = "kubevirt/containerized-data-importer/releases/download";

const operatorFile = (path: string) => readFileSync(shared("operators", path), "utf8");
const cdiManifest = (version: string) =>
  operatorFile(`kubevirt-cdi-operator/upstream/${version}/templates/cdi-operator.yaml`);
/** The shared files have been through a recipe. This undoes it. */
const asReleased = (manifest: string) =>
  `apiVersion: v1\nkind: Namespace\nmetadata:\n  name: cdi\n---\n${manifest.replaceAll("cozy-kubevirt-cdi", "cdi")}`;

function expectProbe(project: TestProject, name: string, port: number) {
  expect(project.object("Deployment", name).spec.template.spec.containers[0].startupProbe).toMatchObject({
    httpGet: { path: "/healthz", port },
    failureThreshold: 30,
    periodSeconds: 5,
  });
}

describeShared("the real operators", () => {
  let gitMirror: string;
  let releases: string;

  beforeAll(async () => {
    const host = tempFolder();
    const repository = gitRepository(`${host}/grafana/grafana-operator`);
    for (const version of GRAFANA) {
      const files = textsOf(readTree(shared("operators/grafana-operator/upstream", version)));
      repository.commit({ deploy: null, ...under("deploy/helm/grafana-operator", files) });
      repository.tag(version);
    }
    gitMirror = `file://${host}/`;
    const files = CDI.flatMap((version) => [
      [`released/${CDI_RELEASES}/${version}/cdi-operator.yaml`, asReleased(cdiManifest(version))],
      [`prepared/${CDI_RELEASES}/${version}/cdi-operator.yaml`, cdiManifest(version)],
    ]);
    releases = (await serveFiles(Object.fromEntries(files))).url;
  });

  async function example(form: "released" | "prepared") {
    const project = new TestProject();
    await project.ok("init", "--example", "operators");
    project.reconfigure((config) => {
      config.mirrors = {
        "https://github.com/": gitMirror,
        "https://github.com/kubevirt/": `${releases}/${form}/kubevirt/`,
      };
      if (form === "prepared") delete config.packages["kubevirt-cdi-operator"].prepare;
    });
    return project;
  }

  async function withRealPatches() {
    const project = await example("prepared");
    project.write({
      "patches/grafana-operator/startupProbe.diff": operatorFile(
        "grafana-operator/patches/package-relative/startupProbe.diff",
      ),
      "patches/kubevirt-cdi-operator/startupProbe.diff": operatorFile(
        "kubevirt-cdi-operator/patches/repo-relative/startupProbe.diff",
      ),
    });
    return project;
  }

  const pin = (project: TestProject, name: string, version: string) =>
    project.reconfigure((config) => {
      config.packages[name].source.version = version;
    });

  it("go from source to Deployments with the probe, with the example's patches", async () => {
    const project = await example("released");
    await project.ok("update");
    expectProbe(project, "grafana-operator", 8081);
    expectProbe(project, "cdi-operator", 8444);

    const cdi = project.objects("default/packages/kubevirt-cdi-operator");
    expect(new Set(cdi.flatMap((object) => object.metadata.namespace ?? []))).toEqual(new Set(["kubevirt-cdi"]));
    expect(cdi.flatMap((object) => object.subjects ?? []).map((subject) => subject.namespace)).toEqual([
      "kubevirt-cdi",
      "kubevirt-cdi",
    ]);
    expect(project.read("vendor/kubevirt-cdi-operator/cdi-operator.yaml")).not.toContain("kind: Namespace");
    expect(project.read("kubegraft.lock")).not.toMatch(/127\.0\.0\.1|file:/);
  });

  it("take the real patch files unchanged, and rewrite their headers once", async () => {
    const project = await withRealPatches();
    const first = await project.ok("update");
    expect(first.stderr).toMatch(/rewrote the paths in patches\/kubevirt-cdi-operator\/startupProbe.diff/);
    expect(project.read("patches/kubevirt-cdi-operator/startupProbe.diff")).toContain("--- a/cdi-operator.yaml\n");
    expectProbe(project, "grafana-operator", 8081);
    expectProbe(project, "cdi-operator", 8444);

    const settled = project.committable();
    expect((await project.ok("update")).stderr).not.toContain("rewrote");
    expect(project.committable()).toEqual(settled);
  });

  it.each(["example", "real"])("stop on CDI v1.62.0, which lacks the %s patch's anchor", async (patches) => {
    const project = await (patches === "real" ? withRealPatches() : example("released"));
    pin(project, "kubevirt-cdi-operator", "v1.62.0");
    const { stderr } = await project.exits(1, "update");
    expect(stderr).toMatch(/startupProbe\.diff[\s\S]*cdi-operator\.yaml/);
    expect(stderr).toMatch(/hunk/i);
    expect(stderr).toMatch(/expected[\s\S]*found/i);
    expect(project.has("vendor/kubevirt-cdi-operator")).toBe(false);
    expect(project.read("kubegraft.lock")).not.toContain("kubevirt");
    expectProbe(project, "grafana-operator", 8081);
  });

  it("carry the Grafana patch through every version", async () => {
    const project = await withRealPatches();
    for (const version of GRAFANA) {
      pin(project, "grafana-operator", version);
      expect((await project.ok("update", "grafana-operator")).stderr).not.toMatch(/warning.*startupProbe/);
      expectProbe(project, "grafana-operator", 8081);
    }
    const expected = textsOf(readTree(shared("operators/grafana-operator/expected/v5.13.0")));
    expect(Object.keys(expected)).not.toHaveLength(0);
    expect(project.files("vendor/grafana-operator")).toMatchObject(expected);
  });

  it("give the output that the README shows, for a patch written on the older version", async () => {
    const project = await example("released");
    pin(project, "grafana-operator", "v5.6.0");
    await project.ok("update", "grafana-operator");
    const path = "vendor/grafana-operator/templates/deployment.yaml";
    const edited = project.read(path);
    await project.ok("patch", "drop", "grafana-operator", "startupProbe");
    project.write({ [path]: edited });
    await project.ok("patch", "save", "grafana-operator", "startupProbe");
    pin(project, "grafana-operator", "v5.13.0");
    const { stdout } = await project.ok("update", "grafana-operator");
    expect(readFileSync(`${CHECKOUT}/README.md`, "utf8")).toContain(`$ make update\n${stdout}`);
  });

  it("carry the CDI patch to v1.66.0, and take the second patch there", async () => {
    const project = await withRealPatches();
    const expectVendored = (name: string) =>
      expect(project.read("vendor/kubevirt-cdi-operator/cdi-operator.yaml")).toBe(
        operatorFile(`kubevirt-cdi-operator/expected/${name}/templates/cdi-operator.yaml`),
      );
    await project.ok("update", "kubevirt-cdi-operator");
    expectVendored("v1.64.0");
    pin(project, "kubevirt-cdi-operator", "v1.66.0");
    await project.ok("update", "kubevirt-cdi-operator");
    expectVendored("v1.66.0");
    project.write({
      "patches/kubevirt-cdi-operator/tolerations.diff": operatorFile(
        "kubevirt-cdi-operator/patches/repo-relative/tolerations.diff",
      ),
    });
    await project.ok("update", "kubevirt-cdi-operator");
    expectVendored("v1.66.0-with-tolerations");
  });
});
