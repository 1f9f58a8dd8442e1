import { posix } from "node:path";
import { z } from "zod";
import type { Tree } from "../base/tree.ts";
import { readData } from "./remote-data.ts";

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

/** Where a chart lists its dependencies. Charts of `apiVersion: v1` use the `requirements` pair. */
export const DECLARATION_FILES = ["Chart.yaml", "requirements.yaml"];
export const LOCK_FILES = ["Chart.lock", "requirements.lock"];

/** A dependency of the chart in some folder of a package. */
export interface Subchart {
  readonly dependency: Dependency;
  /** The folder of the chart that declares it. */
  readonly parent: string;
  /** Where it is or would be when unpacked. */
  readonly folder: string;
}

/** Reads `Chart.yaml`, or any other file with a `dependencies` list. */
export function readChartFile(tree: Tree, path: string): ChartFile | undefined {
  const file = tree.get(path);
  return file && readData(file.data, chartSchema, path);
}

export function listedIn(tree: Tree, folder: string, files: readonly string[]): Dependency[] {
  // Only files that can list any are parsed: a Chart.yaml from git may not be YAML until a step fills in its version.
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

/** The folders and archives in a chart's `charts/`, each with the name of the chart in it. */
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

/** The top, if it is a chart, and every unpacked subchart below it. */
export function chartFolders(tree: Tree, folder = ""): string[] {
  if (!tree.has(posix.join(folder, "Chart.yaml"))) return [];
  return [folder, ...bundledCharts(tree, folder).flatMap(({ path }) => chartFolders(tree, path))];
}
