import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { findTool } from "../../src/system/tools/find.ts";
import { tempFolder } from "./folders.ts";

export const tool = async (name: Parameters<typeof findTool>[0]) => (await findTool(name, () => {})).path;

export const exec = (program: string, args: string[], cwd?: string) =>
  execFileSync(program, args, { cwd, encoding: "utf8", maxBuffer: 2 ** 28, stdio: ["ignore", "pipe", "pipe"] });

/** GNU patch only gives a second opinion, so a machine without it leaves that out. */
export const isInstalled = (program: string) => spawnSync(program, ["--version"]).error === undefined;

export const splitStream = (stream: string) => stream.split(/^---[ \t]*(?:#.*)?(?:\n|$)/m);

/** Reads each document with Helm's own `fromYaml`: the reference for what Kubernetes receives. */
export async function readWithHelm(documents: string[]) {
  const chart = tempFolder({
    "Chart.yaml": "apiVersion: v2\nname: reader\nversion: 1.0.0\n",
    "templates/out.yaml":
      "result:\n{{ range .Values.documents }}- {{ b64dec . | fromYaml | toJson | b64enc }}\n{{ end }}",
  });
  const values = { documents: documents.map((text) => Buffer.from(text).toString("base64")) };
  const valuesFile = join(tempFolder({ "values.json": JSON.stringify(values) }), "values.json");
  const output = exec(await tool("helm"), ["template", chart, "--values", valuesFile]);
  return [...output.matchAll(/^- (.*)/gm)].map(([, encoded]) => JSON.parse(Buffer.from(encoded, "base64").toString()));
}

/** The objects of a YAML stream, as Helm reads them. */
export async function objectsWithHelm(stream: string) {
  return (await readWithHelm(splitStream(stream))).filter((object) => object?.kind !== undefined);
}

export const kustomizeBuild = async (folder: string) => exec(await tool("kustomize"), ["build", folder]);
