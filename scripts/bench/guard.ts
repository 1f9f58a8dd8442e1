// Times the guard on an upgrade with 5 patches and 100 values, in renders of that chart. docs/guard.md has the method.
import { delimiter, dirname, join } from "node:path";
import { median } from "../../src/base/lists.ts";
import { type Tree, textFile } from "../../src/base/tree.ts";
import { type Fields, isFields, setField, type Value } from "../../src/objects/object.ts";
import { readDocuments } from "../../src/objects/read-yaml.ts";
import { writeYaml } from "../../src/objects/write-yaml.ts";
import { createPatch } from "../../src/patch/index.ts";
import { readTree, removeFolder, withTempFolder, writeTree } from "../../src/system/files.ts";
import { leavesOf } from "../../src/update/guard/set-values.ts";
import { CHECKOUT, SHARED } from "../../test/support/checkout.ts";
import { execute, timed } from "./render/measure.ts";
import { tool } from "./render/peers.ts";

const [PATCHES, VALUES, ROUNDS, BUDGET] = [5, 100, 5, 15];
const chart = readTree(join(SHARED, "corpus/charts/cert-manager"));
const textOf = (tree: Tree, path: string): string => tree.get(path)?.data.toString() ?? "";
const edited = (tree: Tree, path: string, from: RegExp, to: string): Tree =>
  new Map(tree).set(path, textFile(textOf(tree, path).replace(from, to)));

/** Each patch adds a label to the first object of another template. */
function patches(): Tree {
  const paths = [...chart.keys()].filter((path) => /^templates\/.*(deployment|service|rbac)\.yaml$/.test(path));
  const patchOf = (path: string): Buffer =>
    createPatch(chart, edited(chart, path, /^ {2}labels:\n/m, "$&    patched: platform\n"), "");
  return new Map(
    paths.slice(0, PATCHES).map((path, at) => [`patches/app/${at}.diff`, { data: patchOf(path), executable: false }]),
  );
}

/** Sets the chart's own keys in turn: another number or string, an entry in a free map, or a switch as it is. */
function values(): Fields {
  const defaults = readDocuments(textOf(chart, "values.yaml"), "values.yaml")[0]?.value as Fields;
  const changed = (key: string, value: Value): Value | undefined => {
    if (typeof value === "number") return value + 1;
    if (isFields(value) && /labels|annotations|nodeSelector/i.test(key)) return { team: "core" };
    if (key === "pullPolicy") return "Always";
    if (key === "resources") return { requests: { cpu: "10m" } };
    return typeof value === "boolean" || (typeof value === "string" && value !== "") ? value : undefined;
  };
  const set: Fields = {};
  const leaves = leavesOf(defaults).map(({ path, value }) => ({ path, value: changed(path.at(-1) ?? "", value) }));
  for (const { path, value } of leaves.filter((leaf) => leaf.value !== undefined).slice(0, VALUES)) {
    let parent = set;
    for (const step of path.slice(0, -1)) {
      parent[step] ??= {};
      parent = parent[step] as Fields;
    }
    setField(parent, path.at(-1) ?? "", value ?? null);
  }
  if (leavesOf(set).length < VALUES) throw new Error(`the chart has only ${leavesOf(set).length} keys to set`);
  return set;
}

/** A new version, with a new flag for each Deployment and a comment at the top of each template. */
function upgraded(): Tree {
  let tree = edited(chart, "Chart.yaml", /^((app)?[vV]ersion): .*/gm, "$1: v9.0.0");
  for (const path of [...chart.keys()].filter((each) => /^templates\/.*\.yaml$/.test(each))) {
    tree = edited(tree, path, /^/, "{{/* A new comment. */}}\n");
    if (path.endsWith("deployment.yaml")) tree = edited(tree, path, /^( +)args:\n/m, "$&$1- --new-flag=true\n");
  }
  return tree;
}

process.env.PATH = dirname(await tool("helm")) + delimiter + process.env.PATH;
const ratios: number[] = [];
for (let round = 0; round < ROUNDS; round++) {
  await withTempFolder(async (root) => {
    const kubegraft = (...args: string[]): Promise<string> =>
      execute({ program: process.execPath, args: [join(CHECKOUT, "dist/cli/main.js"), ...args], cwd: root });
    const withoutCache = (...args: string[]): Promise<string> => {
      removeFolder(join(root, "cache/entries"));
      return kubegraft(...args);
    };
    process.env.KUBEGRAFT_CACHE = join(root, "cache");
    const config = "packages: { app: { source: { local: upstream }, valuesFiles: [values.yaml] } }\n";
    writeTree(
      root,
      new Map([...patches(), ["kubegraft.yaml", textFile(config)], ["values.yaml", textFile(writeYaml(values()))]]),
    );
    writeTree(join(root, "upstream"), chart);
    await kubegraft("update");
    writeTree(join(root, "upstream"), upgraded());
    let log = "";
    const upgrade = await timed(async () => (log = await withoutCache("update", "--verbose")));
    const render = await timed(() => withoutCache("render"));
    const helmRuns = log.match(/^run: .* template /gm)?.length ?? 0;
    // One render's time is taken off, as the update also renders the package for real.
    ratios.push(upgrade.wall / render.wall - 1);
    // Starting kubegraft is part of that time, which flatters the ratio, so the runs of helm must meet the budget too.
    if (helmRuns - 1 > BUDGET) process.exitCode = 1;
    console.log(
      `update ${upgrade.wall.toFixed(2)} s, render ${render.wall.toFixed(2)} s, ${helmRuns - 1} runs of helm for the guard`,
    );
  });
}
console.log(`The guard costs ${median(ratios).toFixed(1)} renders. The budget is ${BUDGET}.`);
if (median(ratios) > BUDGET) process.exitCode = 1;
