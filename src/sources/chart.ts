// Unpacks a Helm chart, reads its metadata and finds its subcharts.
import { posix } from "node:path";
import { z } from "zod";
import { KubegraftError } from "../base/errors.ts";
import type { Tree } from "../base/tree.ts";
import { readData } from "./remote-data.ts";
import { readArchive } from "./snapshot.ts";
import type { SourceFiles } from "./source.ts";

/** `readData` keeps every YAML scalar as text, so a null can arrive as "null" or "~". */
const optionalText = z.coerce
  .string()
  .nullish()
  .transform((text) => (text && text !== "null" && text !== "~" ? text : undefined))
  .optional();

const dependencySchema = z.object({
  name: z.string().min(1),
  version: optionalText,
  repository: optionalText,
  alias: optionalText,
});

const chartSchema = z.object({
  name: optionalText,
  version: optionalText,
  appVersion: optionalText,
  dependencies: z.preprocess((value) => (Array.isArray(value) ? value : []), z.array(dependencySchema)),
});

export type Dependency = z.output<typeof dependencySchema>;
export type ChartFile = z.output<typeof chartSchema>;

/** The files in which a chart lists its dependencies. Charts of `apiVersion: v1` use the `requirements` files. */
export const DECLARATION_FILES = ["Chart.yaml", "requirements.yaml"];
export const LOCK_FILES = ["Chart.lock", "requirements.lock"];

/** A dependency of the chart in some folder of a package. */
export interface Subchart {
  readonly dependency: Dependency;
  /** The folder of the chart that declares the dependency. */
  readonly parent: string;
  /** The folder that the subchart has, or would have, when unpacked. */
  readonly folder: string;
}

export async function unpackChart(data: Buffer, origin: string): Promise<SourceFiles> {
  const files = await readArchive(data, "", origin);
  if (files.tree.has("Chart.yaml")) return files;
  throw new KubegraftError("not-a-chart", `${origin} holds no Chart.yaml`);
}

/** Reads `Chart.yaml`, or any other file with a `dependencies` list. */
export function readChartFile(tree: Tree, path: string): ChartFile | undefined {
  const file = tree.get(path);
  return file && readData(file.data, chartSchema, path);
}

export function listedIn(tree: Tree, folder: string, files: readonly string[]): Dependency[] {
  // Only files that mention dependencies are parsed, because a Chart.yaml from git may not be valid YAML until a
  // `prepare` step fills in its version.
  return files
    .map((file) => posix.join(folder, file))
    .filter((path) => tree.get(path)?.data.includes("dependencies"))
    .flatMap((path) => readChartFile(tree, path)?.dependencies ?? []);
}

export function declaredSubcharts(tree: Tree, parent: string): Subchart[] {
  return listedIn(tree, parent, DECLARATION_FILES).map((dependency) => ({
    dependency,
    parent,
    folder: posix.join(parent, "charts", dependency.name),
  }));
}

/** Lists the folders and archives in a chart's `charts/`, each with the name of the chart that it holds. */
export function bundledCharts(tree: Tree, parent: string): { path: string; name: string }[] {
  const prefix = `${posix.join(parent, "charts")}/`;
  return [...tree.keys()].flatMap((path) => {
    const inside = path.startsWith(prefix) ? path.slice(prefix.length) : "";
    const folder = /^([^/._][^/]*)\/Chart\.yaml$/.exec(inside)?.[1];
    if (folder !== undefined) return [{ path: prefix + folder, name: readChartFile(tree, path)?.name ?? folder }];
    const name = /^([^/._][^/]*?)(-v?\d+\.\d[^/]*)?\.tgz$/.exec(inside)?.[1];
    return name === undefined ? [] : [{ path, name }];
  });
}

/** Lists `folder` and the folders of all its unpacked subcharts, or nothing if `folder` is not a chart. */
export function chartFolders(tree: Tree, folder = ""): string[] {
  if (!tree.has(posix.join(folder, "Chart.yaml"))) return [];
  return [folder, ...bundledCharts(tree, folder).flatMap(({ path }) => chartFolders(tree, path))];
}
