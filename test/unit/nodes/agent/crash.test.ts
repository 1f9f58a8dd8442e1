import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { beforeDiskChanges } from "./disk-faults.ts";
import { diskOf, TestNode } from "./node.ts";
import { expectCommands, FILES, memoryOf, prepare, SCENARIOS } from "./scenarios.ts";

// Apart from its temporary files, the agent changes a disk only by a rename or a removal.
const VISIBLE = ["renameSync", "unlinkSync", "rmdirSync"];

test.each(SCENARIOS)("a crash before any change to the disk ends as if undisturbed: $name", async (scenario) => {
  let node: TestNode;
  let left = 0;
  let dead: AbortController | undefined;
  beforeDiskChanges(({ call }) => {
    if (VISIBLE.includes(call) && --left === 0) dead = node.life;
    if (dead !== node.life) return;
    dead.abort();
    throw new Error("a dead agent changes nothing");
  });
  const run = async (crashAt: number) => {
    node = new TestNode({ files: FILES });
    prepare(node);
    left = crashAt;
    const execution = await node.attempt(scenario.spec);
    expectCommands(node, scenario, `crash ${crashAt}`);
    const records = readdirSync(node.path("/var/lib/kubegraft"), { recursive: true }).sort();
    return { execution, records, disk: diskOf(node), memory: memoryOf(node), cmdline: node.read("/proc/cmdline") };
  };

  const undisturbed = await run(0);
  const changes = -left;
  expect(undisturbed.execution?.result).toBe(scenario.result);
  expect(changes).toBeGreaterThan(10);
  for (let at = 1; at <= changes; at++) {
    expect(await run(at), `crash ${at}`).toEqual(undisturbed);
    expect(dead).toBeDefined();
    dead = undefined;
  }
});
