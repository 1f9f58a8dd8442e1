import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { compileFunction } from "node:vm";
import { PHASES, phaseOf } from "../../src/gitops/units.ts";
import { objectsIn } from "../../src/objects/documents.ts";
import type { KubeObject } from "../../src/objects/object.ts";
import { readDocuments } from "../../src/objects/read-yaml.ts";
import { readProjectText } from "../../src/project/project.ts";
import { RenderedCluster } from "../../src/render/output/rendered-cluster.ts";
import { listFolder } from "../../src/system/files.ts";
import { report } from "./report.ts";

export const ROOT = resolve(import.meta.dirname, "../..");
export const SAMPLES = "examples/samples";
export const GENERATOR = "scripts/dev/generate.ts";
const CLUSTER = "default";

/** Returns the checkout's rendered objects, in an order in which they can be applied. */
export function renderedObjects(): KubeObject[] {
  const rendered = new RenderedCluster(ROOT, CLUSTER).packages.flatMap(({ objects }) => objects);
  return PHASES.flatMap((phase) => rendered.filter(({ part }) => phaseOf(part) === phase).map(({ object }) => object));
}

export function sampleObjects(): KubeObject[] {
  const files = listFolder(join(ROOT, SAMPLES)).filter(({ name }) => /^[^.].*\.ya?ml$/.test(name));
  return files.flatMap(({ name }) => {
    const path = `${SAMPLES}/${name}`;
    return readDocuments(readProjectText(ROOT, path), path).flatMap(({ value }) => objectsIn(value, path, []));
  });
}

/** Runs the bundled code of `GENERATOR`, and returns the runtime's objects. */
export function generatedObjects(code: string): KubeObject[] {
  // installation.ts is the only module in the bundle that reads its own path, so the bundle runs under that path.
  const file = join(ROOT, "src/system/installation.ts");
  const module = { exports: {} as typeof import("./generate.ts") };
  const scope = { module, require: createRequire(file), __filename: file, __dirname: dirname(file) };
  compileFunction(code, Object.keys(scope))(...Object.values(scope));
  // The trip through JSON drops undefined fields, as writing and reading a render would.
  return JSON.parse(JSON.stringify(module.exports.generate(ROOT, CLUSTER)));
}

/**
 * Runs a Node program of the checkout, reports its output, and returns whether it succeeded.
 * The program and its children are killed when `signal` aborts or this process exits.
 */
export async function runNode(topic: string, args: readonly string[], signal: AbortSignal): Promise<boolean> {
  if (signal.aborted) return false;
  const child = spawn(process.execPath, args, { cwd: ROOT, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const stop = (): void => {
    if (child.pid !== undefined && child.exitCode === null && child.signalCode === null) process.kill(-child.pid);
  };
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk) => {
      output += chunk;
    });
  }
  signal.addEventListener("abort", stop);
  process.on("exit", stop);
  const [code] = await once(child, "close");
  signal.removeEventListener("abort", stop);
  process.off("exit", stop);
  if (output.trim() !== "" && !signal.aborted) report(code === 0 ? topic : "error", output);
  return code === 0;
}
