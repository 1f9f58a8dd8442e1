import { mkdirSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, relative } from "node:path";
import { limiter } from "../../../src/base/parallel.ts";
import { writeYaml } from "../../../src/objects/write-yaml.ts";
import { findTool } from "../../../src/system/tools/find.ts";
import { type Command, execute } from "./measure.ts";
import type { Platform } from "./platform.ts";

export type Run = () => Promise<unknown>;

const KUBERNETES = "1.34.0";

export async function tool(name: "helm" | "helmfile" | "kustomize"): Promise<string> {
  return (await findTool(name, ({ message }) => console.error(message))).path;
}

function onAllCores(commands: readonly Command[]): Run {
  const inTurn = limiter(availableParallelism());
  return () => Promise.all(commands.map((command) => inTurn(() => execute(command))));
}

function helmFlags(valuesFiles: readonly string[]): string[] {
  return ["--include-crds", `--kube-version=${KUBERNETES}`, ...valuesFiles.map((file) => `--values=${file}`)];
}

export async function helmTemplate({ root, charts }: Platform): Promise<Run> {
  const program = await tool("helm");
  return onAllCores(
    charts.map(({ name, folder, valuesFiles }) => ({
      program,
      args: ["template", name, folder, `--namespace=${name}`, ...helmFlags(valuesFiles)],
      cwd: root,
    })),
  );
}

export async function helmfile({ charts }: Platform, cwd: string): Promise<Run> {
  const releases = charts.map(({ name, folder, valuesFiles }) => ({
    name,
    namespace: name,
    chart: folder,
    values: valuesFiles,
  }));
  writeFileSync(join(cwd, "helmfile.yaml"), writeYaml({ releases }));
  const args = [
    `--helm-binary=${await tool("helm")}`,
    "template",
    "--skip-deps",
    "--include-crds",
    `--kube-version=${KUBERNETES}`,
    `--concurrency=${availableParallelism()}`,
    "--output-dir=helmfile-out",
  ];
  const command = { program: await tool("helmfile"), args, cwd, env: { HELMFILE_UPGRADE_NOTICE_DISABLED: "1" } };
  return () => execute(command);
}

/** One build for each chart, as many at once as there are cores. One build of them all is serial, and slower. */
export async function kustomize({ root, charts }: Platform, scratch: string): Promise<Run> {
  const program = await tool("kustomize");
  const args = [
    "build",
    "--enable-helm",
    `--helm-command=${await tool("helm")}`,
    "--load-restrictor=LoadRestrictionsNone",
  ];
  return onAllCores(
    charts.map(({ name, valuesFiles }) => {
      const cwd = join(scratch, "kustomize", name);
      const chart = { name, releaseName: name, namespace: name, includeCRDs: true, kubeVersion: KUBERNETES };
      const helmCharts = [{ ...chart, additionalValuesFiles: valuesFiles.map((file) => relative(cwd, file)) }];
      mkdirSync(cwd, { recursive: true });
      writeFileSync(
        join(cwd, "kustomization.yaml"),
        writeYaml({ helmGlobals: { chartHome: join(root, "vendor") }, helmCharts }),
      );
      return { program, args, cwd };
    }),
  );
}

export async function cdk8s({ charts }: Platform, cwd: string): Promise<Run> {
  const helmExecutable = await tool("helm");
  const list = charts.map(({ name, folder, valuesFiles }) => ({
    name,
    chart: folder,
    releaseName: name,
    namespace: name,
    helmExecutable,
    helmFlags: helmFlags(valuesFiles),
  }));
  writeFileSync(join(cwd, "cdk8s.json"), JSON.stringify(list));
  const args = [join(import.meta.dirname, "cdk8s-app.mjs"), "cdk8s.json", "cdk8s-out"];
  // It leaves a temporary folder behind for each chart.
  return () => execute({ program: process.execPath, args, cwd, env: { TMPDIR: cwd } });
}
