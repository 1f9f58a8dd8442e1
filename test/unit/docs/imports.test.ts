import { spawnSync } from "node:child_process";
import { expect, it } from "vitest";
import { tempFolder } from "../../support/folders.ts";
import { CHECKOUT } from "../../support/project.ts";

it("lint refuses an import against the layers, and a cycle of subfolders", () => {
  const source = tempFolder({
    "cli/fine.ts": 'import "../render/a.ts";',
    "render/fine.ts": 'import { a } from "../objects/a.ts";',
    "objects/up.ts": 'import type { A } from "../render/a.ts";',
    "runtime/deep/generator.ts": 'import { App } from "cdk8s";\nawait import("../../project/lock.ts");',
    "render/a/a.ts": 'import "../b/deep/b.ts";',
    "render/b/deep/b.ts": 'import "../../a/other.ts";',
    "render/c/fine.ts": 'import "../a/a.ts";\nimport "../fine.ts";',
    "unknown/new.ts": "",
  });
  const { status, stderr } = spawnSync(process.execPath, ["--import", "tsx", "scripts/check-imports.ts", source], {
    cwd: CHECKOUT,
    encoding: "utf8",
  });
  expect(status).toBe(1);
  expect(stderr.replaceAll(`${source}/`, "").trim().split("\n").sort()).toEqual([
    "objects/up.ts: may not import render/a.ts",
    "render/a: is in a cycle of folders that import each other",
    "render/b: is in a cycle of folders that import each other",
    "runtime/deep/generator.ts: may not import cdk8s",
    "runtime/deep/generator.ts: may not import project/lock.ts",
    "unknown/new.ts: give its folder a place in LAYERS",
  ]);
});
