// Reads and runs the real upgrades in ../shared. The benchmark uses it too, so it must not import vitest.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { changedPaths, type Tree, textFile } from "../../src/base/tree.ts";
import { carryPatch, type PatchVerdict } from "../../src/patch/index.ts";
import { listFolder, readTree, removeFolder, withTempFolder, writeTree } from "../../src/system/files.ts";
import { CHECKOUT, SHARED } from "./checkout.ts";

export interface DriftCase {
  readonly id: string;
  readonly outcome: "kept" | "refreshed" | "absorbed" | "rewritten" | "dropped";
  readonly patch: Buffer;
  readonly before: Tree;
  readonly after: Tree;
  readonly expected: Tree;
}

export interface DriftResult {
  readonly verdict: PatchVerdict;
  /** The vendored files; none if the update stopped. */
  readonly tree: Tree | undefined;
}

export type Score = "right" | "stopped" | "other";

interface Report {
  readonly packages: { name: string; status: string; patches: { verdict: PatchVerdict }[] }[];
}

/** Reads the cases of one corpus, sorted by name. */
export function readDriftCases(corpus: "drift" | "drift-2" = "drift"): DriftCase[] {
  const folder = join(SHARED, corpus, "cases");
  const ids = listFolder(folder).map(({ name }) => name);
  return ids.sort().map((id) => {
    const at = (name: string): string => join(folder, id, name);
    return {
      id,
      outcome: JSON.parse(readFileSync(at("case.json"), "utf8")).outcome,
      patch: readFileSync(at("patch.diff")),
      before: readTree(at("old")),
      after: readTree(at("new")),
      expected: readTree(at("expected")),
    };
  });
}

/** The maintainers carried the same change, so `expected` is the one right answer. */
export function wasCarried({ outcome }: DriftCase): boolean {
  return outcome === "kept" || outcome === "refreshed";
}

export function scoreOf({ expected }: DriftCase, tree: Tree | undefined): Score {
  return tree === undefined ? "stopped" : changedPaths(tree, expected).length === 0 ? "right" : "other";
}

/** Carries a case's patch in this process, with `preamble` above it. Returns nothing if the merge stops. */
export function carryInProcess({ patch, before, after }: DriftCase, preamble = ""): Tree | undefined {
  const data = Buffer.concat([Buffer.from(preamble), patch]);
  const { result } = carryPatch({ name: "x.diff", place: "x.diff", data }, before, after);
  return result.verdict === "conflict" ? undefined : result.tree;
}

/** Makes each case a package of one project, and updates it to its old version and then to its new one. */
export function updateThroughCli(cases: readonly DriftCase[]): Promise<DriftResult[]> {
  const packages = cases.map((drift, at) => ({ ...drift, name: `case-${at}` }));
  return withTempFolder(async (project) => {
    const sources = packages.map(({ name }) => `  ${name}: { source: { local: upstream/${name} } }\n`);
    writeTree(project, new Map([["kubegraft.yaml", textFile(`packages:\n${sources.join("")}`)]]));
    for (const { name, patch } of packages) {
      writeTree(join(project, "patches", name), new Map([["x.diff", { data: patch, executable: false }]]));
    }
    const updateTo = (version: "before" | "after"): Report => {
      removeFolder(join(project, "upstream"));
      for (const drift of packages) writeTree(join(project, "upstream", drift.name), drift[version]);
      return update(project);
    };

    const refused = updateTo("before").packages.find(({ status }) => status === "failed");
    if (refused) throw new Error(`the first update failed: ${JSON.stringify(refused)}`);
    const report = updateTo("after");
    return packages.map(({ id, name }) => {
      const entry = report.packages.find((candidate) => candidate.name === name);
      const verdict = entry?.patches[0]?.verdict;
      if (verdict === undefined) throw new Error(`${id} got no verdict: ${JSON.stringify(entry)}`);
      return { verdict, tree: entry?.status === "failed" ? undefined : readTree(join(project, "vendor", name)) };
    });
  });
}

function update(project: string): Report {
  const main = join(CHECKOUT, "src/cli/main.ts");
  const flags = ["--import", "tsx", main, "-C", project, "--format", "json", "update", "--no-render"];
  const env = { ...process.env, KUBEGRAFT_CACHE: join(project, ".cache") };
  const run = spawnSync(process.execPath, flags, { cwd: CHECKOUT, env, encoding: "utf8", maxBuffer: 2 ** 28 });
  if (run.stdout === "" || (run.status !== 0 && run.status !== 1)) throw new Error(`update broke:\n${run.stderr}`);
  return JSON.parse(run.stdout);
}
