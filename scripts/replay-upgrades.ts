// Replays the chart upgrades in a clone of cozystack/cozystack through the guard of values, and prints each stop.
// Each upgrade gets the values that its package had set before it. docs/guard.md has the results.
//
//   npx tsx scripts/replay-upgrades.ts CLONE [COMMIT...]

import { execFileSync } from "node:child_process";
import { join, posix } from "node:path";
import { asUserError } from "../src/base/errors.ts";
import { traceTo } from "../src/base/trace.ts";
import { type Tree, textFile } from "../src/base/tree.ts";
import { type Fields, isFields, type Value, valueAt } from "../src/objects/object.ts";
import { readDocuments } from "../src/objects/read-yaml.ts";
import { writeYaml } from "../src/objects/write-yaml.ts";
import type { Release } from "../src/project/clusters.ts";
import { loadProject } from "../src/project/project.ts";
import { makeFolder, readTree, withTempFolder, writeTree } from "../src/system/files.ts";
import { guardValues } from "../src/update/guard/lost-values.ts";
import { Previewer } from "../src/update/guard/preview.ts";

interface Upgrade {
  readonly commit: string;
  /** The chart's folder, which is `charts/NAME` below a wrapper chart. */
  readonly folder: string;
}

const [clone = ".", ...commits] = process.argv.slice(2);
const git = (...args: string[]): Buffer =>
  execFileSync("git", ["-C", clone, ...args], { maxBuffer: 2 ** 30, stdio: ["ignore", "pipe", "ignore"] });

function upgrades(): Upgrade[] {
  const range = commits.length > 0 ? ["--no-walk", ...commits] : ["HEAD"];
  const flags = ["--no-merges", "--no-renames", "--diff-filter=M", "-G^version:", "--name-only", "--format=%x00%h"];
  const log = git("log", ...flags, ...range, "--", ":(glob)packages/*/*/charts/*/Chart.yaml").toString();
  return log.split("\0").flatMap((entry) => {
    const [commit = "", ...paths] = entry.split("\n").filter(Boolean);
    return paths.map((path) => ({ commit, folder: posix.dirname(path) }));
  });
}

function yamlAt(revision: string, path: string): Value | undefined {
  const isThere = git("ls-tree", revision, path).length > 0;
  return isThere ? readDocuments(git("show", `${revision}:${path}`).toString(), path)[0]?.value : undefined;
}

function valuesOf({ commit, folder }: Upgrade): Fields {
  const all = yamlAt(`${commit}^`, posix.join(folder, "../../values.yaml"));
  const name = String(valueAt(yamlAt(`${commit}^`, `${folder}/Chart.yaml`), "name"));
  const [own, global] = [valueAt(all, name), valueAt(all, "global")];
  return { ...(isFields(own) && { [name]: own }), ...(isFields(global) && { global }) };
}

/** The chart in a wrapper that has the real wrapper's helper templates, which patched charts use, and nothing else. */
function treeAt(revision: string, folder: string, scratch: string): Tree {
  const wrapper = posix.join(folder, "../..");
  const templates = git("ls-tree", "--name-only", revision, `${wrapper}/templates/`).toString().split("\n");
  const helpers = templates.filter((path) => path.endsWith(".tpl"));
  makeFolder(scratch);
  // Some charts hold a link to the images of their wrapper, which only the wrapper reads.
  execFileSync("tar", ["--extract", "--exclude=images"], {
    cwd: scratch,
    input: git("archive", revision, folder, ...helpers),
  });
  const description = textFile("apiVersion: v2\nname: wrapper\nversion: 1.0.0\n");
  return new Map(readTree(join(scratch, wrapper))).set("Chart.yaml", description);
}

async function replay(upgrade: Upgrade, root: string): Promise<[outcome: string, ...details: string[]]> {
  const { commit, folder } = upgrade;
  const values = valuesOf(upgrade);
  if (Object.keys(values).length === 0) return ["no values"];
  const config = `packages: { app: { source: { local: new }, valuesFiles: [values.yaml] } }\n`;
  writeTree(root, new Map([["values.yaml", textFile(writeYaml(values))]]));
  const project = loadProject(root, () => {}, config);
  const previewer = new Previewer(project, project.clusters[0]?.releases[0] as Release);
  const [before, after] = [treeAt(`${commit}^`, folder, join(root, "old")), treeAt(commit, folder, join(root, "new"))];
  for (const tree of [before, after]) {
    const render = await previewer.of(tree);
    if (render instanceof Error) return ["does not render", render.message];
  }
  const stops = await guardValues(previewer, before, after);
  return stops.length > 0 ? ["stopped", ...stops.map(({ message }) => message)] : ["passed"];
}

let renders = 0;
traceTo((line) => (renders += Number(line.startsWith("stage: preview"))));
const counts: Record<string, number> = {};
for (const upgrade of upgrades()) {
  const start = renders;
  const [outcome = "", ...details] = await withTempFolder((root) => replay(upgrade, root)).catch((error) => [
    "unreadable",
    asUserError(error).message,
  ]);
  counts[outcome] = (counts[outcome] ?? 0) + 1;
  console.log([`${upgrade.commit} ${upgrade.folder}: ${outcome}, ${renders - start} renders`, ...details].join("\n  "));
}
console.log(counts);
