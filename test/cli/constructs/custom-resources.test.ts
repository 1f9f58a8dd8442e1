import { describe, expect, it } from "vitest";
import { KINDS } from "../../../src/api/kinds.ts";
import { report } from "../../support/checking.ts";
import { TestProject } from "../../support/project.ts";

function projectWith(...lines: string[]) {
  const main = [
    'import { Chart } from "cdk8s";',
    'import * as kubegraft from "kubegraft";',
    'const app = new kubegraft.App(), chart = new Chart(app, "fleet", { namespace: "fleet" });',
    ...lines,
    "app.synth();",
  ];
  const project = new TestProject({ packages: {} }, { "charts/main.ts": main.join("\n") });
  project.installLibrary();
  return project;
}

describe.concurrent("the constructs of the runtime's kinds", () => {
  it("render what was written, beside a `Runtime` of the user's own", async () => {
    const check = { name: "health", type: "gpu-health" };
    const specs = {
      GpuReadinessPolicy: { nodeSelector: {}, checks: [check] },
      Certification: { policy: "one" },
      CheckRun: { check, nodes: ["a"] },
      NodeConfig: { nodeSelector: {}, files: [{ path: "/etc/motd", content: "", mode: "0644" }] },
      NodeDisruptionPolicy: {},
    };
    // Only the controller makes a NodeState.
    expect([...Object.keys(specs), "NodeState"].sort()).toEqual(KINDS.map(({ kind }) => kind).sort());
    const project = projectWith(
      'new kubegraft.Runtime(new Chart(app, "system"), "runtime", { image: "example.com/runtime:1", agent: true });',
      ...Object.entries(specs).map(
        ([kind, spec]) => `new kubegraft.${kind}(chart, "${kind.toLowerCase()}", ${JSON.stringify({ spec })});`,
      ),
    );
    await project.ok("render");
    for (const [kind, spec] of Object.entries(specs)) {
      const name = kind === "NodeDisruptionPolicy" ? "cluster" : kind.toLowerCase();
      const apiVersion = "kubegraft.dev/v1alpha1";
      expect(project.object(kind, name)).toEqual({ apiVersion, kind, metadata: { name }, spec });
    }
    expect((await report(project)).findings).toEqual([]);
  });

  it("refuse a wrong spec at the caller's line, with every fault", async () => {
    const project = projectWith(
      'new kubegraft.GpuReadinessPolicy(chart, "gpus", { spec: { nodeSelector: {}, checks: [], intervall: "1d" } });',
    );
    const message = await project.refuses(1, "render");
    expect(message).toContain("charts/main.ts:4: GpuReadinessPolicy gpus is not valid");
    expect(message).toContain("spec.checks must have at least 1 items");
    expect(message).toContain('spec.intervall is not a known field. Did you mean "interval"?');
  });
});
