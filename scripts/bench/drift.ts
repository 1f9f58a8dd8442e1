// Scores kubegraft and four other tools on real chart upgrades whose patch the maintainers carried over.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { applyPatch, parsePatch } from "diff";
import { type Tree, textFile } from "../../src/base/tree.ts";
import { readTree, withTempFolder, writeTree } from "../../src/system/files.ts";
import { SHARED } from "../../test/support/checkout.ts";
import {
  carryInProcess,
  type DriftCase,
  readDriftCases,
  type Score,
  scoreOf,
  wasCarried,
} from "../../test/support/drift.ts";

/** Returns the patched new version, or undefined if the tool reports a conflict. */
type Tool = (drift: DriftCase) => Promise<Tree | undefined>;

const GNU_PATCH = ["patch", "-p1", "--forward", "--batch", "--no-backup-if-mismatch"] as const;

function succeeds(cwd: string, [program, ...flags]: readonly [string, ...string[]], input?: Buffer): boolean {
  const env = { ...process.env, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const { status, error } = spawnSync(program, flags, { cwd, env, input });
  if (status === null) throw new Error(`could not run ${program}`, { cause: error });
  return status === 0;
}

function patchWith(command: readonly [string, ...string[]], tree: Tree, patch: Buffer): Promise<Tree | undefined> {
  return withTempFolder(async (folder) => {
    writeTree(folder, tree);
    return succeeds(folder, command, patch) ? readTree(folder) : undefined;
  });
}

async function jsdiff({ patch, after }: DriftCase): Promise<Tree | undefined> {
  const tree = new Map(after);
  for (const section of parsePatch(patch.toString())) {
    const path = section.newFileName?.replace(/^b\//, "") ?? "";
    const file = tree.get(path);
    const text = file ? applyPatch(file.data.toString(), section, { fuzzFactor: 2 }) : false;
    if (text === false) return undefined;
    tree.set(path, textFile(text));
  }
  return tree;
}

async function mergeFile({ id, patch, before, after }: DriftCase): Promise<Tree | undefined> {
  const ours = await patchWith(GNU_PATCH, before, patch);
  if (!ours) throw new Error(`${id}: the patch does not apply to its old version`);
  return withTempFolder(async (folder) => {
    for (const [side, tree] of Object.entries({ ours, before, after })) writeTree(join(folder, side), tree);
    const merges = (path: string): boolean =>
      succeeds(folder, ["git", "merge-file", `after/${path}`, `before/${path}`, `ours/${path}`]);
    return [...ours.keys()].every(merges) ? readTree(join(folder, "after")) : undefined;
  });
}

const TOOLS: Record<string, Tool> = {
  kubegraft: async (drift) => carryInProcess(drift),
  "`git merge-file`": mergeFile,
  "jsdiff, fuzz 2": jsdiff,
  "GNU patch": ({ after, patch }) => patchWith(GNU_PATCH, after, patch),
  "`git apply`": ({ after, patch }) => patchWith(["git", "apply"], after, patch),
};

/** Returns a tool's counts of right results, stops and other bytes for each group of cases. */
async function rowOf(tool: Tool, groups: readonly (readonly DriftCase[])[]): Promise<string[]> {
  const cells: string[] = [];
  for (const cases of groups) {
    const scores: Score[] = [];
    for (const drift of cases) scores.push(scoreOf(drift, await tool(drift)));
    const count = (wanted: Score): number => scores.filter((score) => score === wanted).length;
    cells.push(`${count("right")} / ${count("stopped")} / ${count("other")}`);
  }
  return cells;
}

if (existsSync(SHARED)) {
  const second = readDriftCases("drift-2");
  const groups = Object.entries({
    drift: readDriftCases("drift"),
    "drift-2, half A": second.filter((_, at) => at % 2 === 0),
    "drift-2, half B": second.filter((_, at) => at % 2 === 1),
  }).map(([name, cases]) => ({ name, cases: cases.filter(wasCarried) }));
  console.log("Patches carried across real chart upgrades: right / stopped / other bytes\n");
  console.log(`| Tool | ${groups.map(({ name, cases }) => `${name} (${cases.length})`).join(" | ")} |`);
  console.log(`|---|${"--:|".repeat(groups.length)}`);
  const lists = groups.map(({ cases }) => cases);
  for (const [name, tool] of Object.entries(TOOLS))
    console.log(`| ${name} | ${(await rowOf(tool, lists)).join(" | ")} |`);
} else {
  console.log("Skipping the drift benchmark: ../shared is absent.");
}
