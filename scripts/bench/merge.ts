// Times how long it takes to carry a patch across upgrades of a 100,000-line CRD that is full of repeated lines.

import { type Tree, textFile } from "../../src/base/tree.ts";
import { carryPatch, createPatch } from "../../src/patch/index.ts";

const FIELDS = 12_500;

interface Shape {
  /** Names repeat after this many fields. */
  readonly names: number;
  readonly patchEvery: number;
  readonly upstream: (lines: string[], field: number) => string[];
}

function fieldLines(name: number): string[] {
  return [
    `field${name}:`,
    "  description: A selector that matches objects by their labels and by their fields.",
    "  properties:",
    "    key:",
    "      description: The label key that the selector applies to.",
    "      type: string",
    "  type: object",
    "  x-kubernetes-map-type: atomic",
  ].map((line) => `${" ".repeat(20)}${line}`);
}

function crd(shape: Shape, isPatched: boolean, isUpgraded: boolean): Tree {
  const fields = Array.from({ length: FIELDS }, (_, field) => {
    const lines = fieldLines(field % shape.names);
    if (isPatched && field % shape.patchEvery === shape.patchEvery >> 1) lines.push(`${" ".repeat(22)}nullable: true`);
    const upgraded = isUpgraded ? shape.upstream(lines, field) : lines;
    return field % 500 === 0 ? [`${" ".repeat(18)}group${field}:`, ...upgraded] : upgraded;
  });
  return new Map([["crds/big.yaml", textFile(`properties:\n${fields.flat().join("\n")}\n`)]]);
}

function scatter(lines: string[], field: number): string[] {
  if (field % 7 === 0) return lines.with(5, lines[5]?.replace("string", "integer") ?? "");
  return field % 11 === 0 ? lines.toSpliced(4, 1) : lines;
}

const reindent = (lines: string[]): string[] => lines.map((line) => `  ${line}`);

const SCENARIOS: Record<string, Shape> = {
  "2,800 scattered changes, 1 hunk": { names: 50, patchEvery: FIELDS, upstream: scatter },
  "2,800 scattered changes, 1,250 hunks": { names: FIELDS, patchEvery: 10, upstream: scatter },
  "re-indented, 25 hunks": { names: 50, patchEvery: 500, upstream: reindent },
  "re-indented and changed, 25 hunks": {
    names: 50,
    patchEvery: 500,
    upstream: (lines, field) => reindent(scatter(lines, field)),
  },
};

console.log("| Upgrade | MB | Verdict | Right bytes | Seconds |\n|---|--:|---|---|--:|");
for (const [title, shape] of Object.entries(SCENARIOS)) {
  const [before, after] = [crd(shape, false, false), crd(shape, false, true)];
  const patch = { name: "big.diff", place: "big.diff", data: createPatch(before, crd(shape, true, false)) };
  const started = performance.now();
  const { result } = carryPatch(patch, before, after);
  const seconds = (performance.now() - started) / 1000;

  const dataOf = (tree: Tree): Buffer => tree.get("crds/big.yaml")?.data ?? Buffer.alloc(0);
  const isRight = result.verdict !== "conflict" && dataOf(result.tree).equals(dataOf(crd(shape, true, true)));
  const megabytes = (dataOf(before).length / 1e6).toFixed(1);
  console.log(`| ${title} | ${megabytes} | ${result.verdict} | ${isRight ? "yes" : "no"} | ${seconds.toFixed(1)} |`);
  if (!isRight) process.exitCode = 1;
}
