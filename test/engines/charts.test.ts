import { cpSync } from "node:fs";
import { describe, expect, it } from "vitest";
import YAML from "yaml";
import { TestProject } from "../support/project.ts";
import { shared } from "../support/shared.ts";
import { ENGINES, type TestBed, useBed } from "./support/bed.ts";
import { CORPUS_BED } from "./support/corpus.ts";
import { install, newRuns, ship } from "./support/scenario.ts";

const CHARTS = [
  { name: "harbor", values: { enableMigrateHelmHook: true, expose: { type: "clusterIP", tls: { enabled: false } } } },
  { name: "vertical-pod-autoscaler", values: {} },
  { name: "redis", values: { sentinel: { enabled: true, service: { type: "NodePort" } } } },
];

/** Helm's records and the objects that controllers make are left out, and so are hooks, which Helm deletes. */
async function workloadsIn(bed: TestBed, namespace: string) {
  const lists = await Promise.all(["Deployment", "StatefulSet", "Service"].map((kind) => bed.list(kind, namespace)));
  return lists.flat().map(({ kind, metadata, spec }) => {
    const ports = spec.type === "NodePort" ? spec.ports.map(({ port, nodePort }) => [port, port === nodePort]) : [];
    return [kind, metadata.name, spec.replicas, ...ports].join(" ");
  });
}

describe.each(ENGINES)("under %s", (engine) => {
  const bed = useBed({ engines: [engine], ...CORPUS_BED });
  const reference = useBed(CORPUS_BED);

  it.concurrent.each(CHARTS)("$name gets what helm install and helm upgrade give it", async ({ name, values }) => {
    const project = new TestProject({
      packages: { [name]: { source: { local: "chart" }, valuesFiles: "values.yaml", secrets: "plain" } },
    });
    cpSync(shared("corpus/charts", name), project.path("chart"), { recursive: true });
    project.write({ "values.yaml": YAML.stringify(values) });
    const helm = () =>
      reference.helm(
        "upgrade",
        "--install",
        name,
        project.path("chart"),
        "-f",
        project.path("values.yaml"),
        "-n",
        name,
        "--create-namespace",
      );
    const [ours, helms] = [newRuns(bed, name), newRuns(reference, name)];
    const expectAlike = async () => {
      expect(ours()).toEqual(helms());
      expect(await workloadsIn(bed, name)).toEqual(await workloadsIn(reference, name));
    };

    const [site] = await Promise.all([install(bed, engine, project), helm()]);
    await expectAlike();
    const installed = [bed.runs(name).length, await workloadsIn(bed, name)];
    project.edit("chart/Chart.yaml", /^version: .*/m, "version: 99.0.0");
    await Promise.all([ship(site), helm()]);
    await expectAlike();
    expect([bed.runs(name).length, await workloadsIn(bed, name)]).not.toEqual(installed);
  });
});
