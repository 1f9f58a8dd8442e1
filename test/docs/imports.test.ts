import { spawnSync } from "node:child_process";
import { expect, it } from "vitest";
import { tempFolder } from "../support/folders.ts";
import { CHECKOUT } from "../support/project.ts";

it("lint refuses an import against the direction of the architecture", () => {
  const source = tempFolder({
    "cli/fine.ts": 'import "../render/a.ts";',
    "render/fine.ts": 'import { a } from "../objects/a.ts";',
    "objects/up.ts": 'import type { A } from "../render/a.ts";',
    "runtime/deep/generator.ts": 'import { App } from "cdk8s";\nawait import("../../project/lock.ts");',
    "unknown/new.ts": "",
  });
  const { status, stderr } = spawnSync(process.execPath, ["--import", "tsx", "scripts/check-imports.ts", source], {
    cwd: CHECKOUT,
    encoding: "utf8",
  });
  expect(status).toBe(1);
  expect(stderr.replaceAll(`${source}/`, "").trim().split("\n").sort()).toEqual([
    "objects/up.ts: may not import render/a.ts",
    "runtime/deep/generator.ts: may not import cdk8s",
    "runtime/deep/generator.ts: may not import project/lock.ts",
    "unknown/new.ts: say what unknown may import, in scripts/check-imports.ts",
  ]);
});
