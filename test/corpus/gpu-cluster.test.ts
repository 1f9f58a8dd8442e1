import { beforeAll, expect, it } from "vitest";
import { UNPROVEN_TAINT } from "../../src/api/names.ts";
import { readTree } from "../../src/system/files.ts";
import { helmRepository } from "../support/archives.ts";
import { findings, serverReport } from "../support/checking.ts";
import { textsOf } from "../support/folders.ts";
import { serveFiles } from "../support/http.ts";
import { TestProject } from "../support/project.ts";
import { exec, splitStream, tool } from "../support/readers.ts";
import { describeShared, shared } from "../support/shared.ts";

describeShared("the example gpu-cluster, on the real gpu-operator chart", () => {
  let project: TestProject;
  const append = (text: string) => project.write({ "kubegraft.yaml": project.read("kubegraft.yaml") + text });

  beforeAll(async () => {
    const files = textsOf(readTree(shared("corpus/charts/gpu-operator")));
    const { url } = await serveFiles(helmRepository([{ name: "gpu-operator", version: "v26.3.1", files }]));
    project = new TestProject();
    await project.ok("init", "--example", "gpu-cluster");
    append(`mirrors: { "https://helm.ngc.nvidia.com/nvidia": "${url}" }\n`);
    // With the alerts, so that they meet their real CRDs on the same server.
    const crds = splitStream(exec(await tool("helm"), ["template", shared("corpus/charts/prometheus-operator-crds")]));
    const needed = crds.filter((crd) => /^ {2}name: (podmonitors|prometheusrules)\./m.test(crd));
    project.write({ "prometheus/crds.yaml": needed.join("---\n") });
    project.edit("kubegraft.yaml", "runtime: true", "runtime: { agent: true, monitoring: { labels: { release: a } } }");
    await project.ok("add", "prometheus", "--local", "prometheus");
    expect((await project.ok("update")).stderr).not.toContain("warning");
  });

  it("is accepted by a real API server, and lacks only its image", async () => {
    const { findings } = await serverReport(project);
    expect(findings).toMatchObject([{ rule: "runtime-image", severity: "warning" }]);
    expect(project.object("GpuReadinessPolicy", "gpus").spec.checks).toHaveLength(3);
    expect(project.object("PodMonitor", "kubegraft").metadata.labels.release).toBe("a");
  });

  it("can start on nodes that are all unproven", () => {
    const tolerations = project
      .objects()
      .filter(({ kind }) => ["ClusterPolicy", "DaemonSet", "Deployment"].includes(kind))
      .map(({ spec }) => (spec.daemonsets ?? spec.template.spec).tolerations);
    expect(tolerations.length).toBe(7);
    const tolerates = ({ key = UNPROVEN_TAINT.key, operator }) => key === UNPROVEN_TAINT.key && operator === "Exists";
    expect(tolerations.filter((list) => !list?.some(tolerates))).toEqual([]);
  });

  it("is warned of without its tolerations", async () => {
    project.edit("kubegraft.yaml", /, \*unproven/g, "");
    await project.ok("render");
    expect((await findings(project, "gpu-toleration")).map(({ object }) => object).sort()).toEqual([
      "ClusterPolicy/cluster-policy",
      "DaemonSet/gpu-operator/gpu-operator-node-feature-discovery-worker",
    ]);
  });
});
