// Shows how CPU time grows with the input. A factor of 2 for each doubling is linear, and 4 is quadratic.
// The optional arguments are a pattern that selects rows, and a factor for their sizes.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { textFile } from "../../src/base/tree.ts";
import { check } from "../../src/check/check.ts";
import { changeProject, readProject } from "../../src/project/project.ts";
import { markdownLines, openSides, review, textLines } from "../../src/review/index.ts";
import { readTree, removeFolder, withTempFolder, writeTree } from "../../src/system/files.ts";
import { findTool } from "../../src/system/tools/find.ts";
import { savePatch } from "../../src/update/author.ts";
import { update } from "../../src/update/update.ts";
import { SHAPES, type Shape } from "./scaling/shapes.ts";

const STEPS = ["update", "patch save", "upgrade", "check", "diff"] as const;
type Seconds = Partial<Record<(typeof STEPS)[number], number>>;

const WORST_GROWTH = 3;
/** A step that takes less time than this is mostly noise, so its growth is not judged. */
const LEAST_SECONDS = 0.5;

const quiet = (): void => {};

function measure(shape: Shape, size: number): Promise<Seconds> {
  return withTempFolder(async (scratch) => {
    process.env.KUBEGRAFT_CACHE = join(scratch, "cache");
    const [root, base] = [join(scratch, "project"), join(scratch, "base")];
    const seconds: Seconds = {};
    const step = async (name: keyof Seconds, work: () => Promise<unknown>): Promise<void> => {
      const started = process.cpuUsage();
      await work();
      seconds[name] = process.cpuUsage(started).user / 1e6;
    };
    const moveTo = (name: keyof Seconds, version: number, stops = false): Promise<void> => {
      removeFolder(join(root, "up"));
      writeTree(
        root,
        new Map(Object.entries(shape.files(size, version)).map(([path, text]) => [path, textFile(text)])),
      );
      return step(name, async () => {
        const reports = await changeProject(root, quiet, (project) => update(project, { render: true }));
        const failed = reports.find(({ error }) => error);
        if ((failed !== undefined) !== stops) throw failed?.error ?? new Error("the update did not stop");
      });
    };

    await moveTo("update", 1);
    const { edit } = shape;
    if (edit) {
      const vendor = join(root, "vendor/a");
      writeTree(vendor, new Map([...readTree(vendor)].map(([path, { data }]) => [path, textFile(edit(`${data}`))])));
      await step("patch save", () =>
        changeProject(root, quiet, (project) => savePatch(project, "a", "edit", { render: true })),
      );
    }
    cpSync(root, base, { recursive: true });
    await moveTo("upgrade", 2, shape.conflicts);
    await step("check", async () => check(await readProject(root, quiet), { server: false }));
    await step("diff", async () => {
      const result = await review(await openSides(root, [base, root], quiet), quiet);
      return [textLines(result), markdownLines(result)];
    });
    return seconds;
  });
}

await findTool("helm", quiet);
const [only = "", scale = "1"] = process.argv.slice(2);
console.log(`| Many | Size | ${STEPS.join(" | ")} |\n|---|--:|${"--:|".repeat(STEPS.length)}`);
for (const [title, shape] of Object.entries(SHAPES).filter(([name]) => new RegExp(only).test(name))) {
  const size = Math.ceil((shape.size * Number(scale)) / 4);
  // The first run only warms up the compiler.
  await measure(shape, Math.ceil(size / 2));
  const [small, large] = [await measure(shape, size), await measure(shape, 4 * size)];
  const cells = STEPS.map((name) => {
    const [before, after] = [small[name], large[name]];
    if (before === undefined || after === undefined) return "";
    const growth = Math.sqrt(after / before);
    if (growth > WORST_GROWTH && after > LEAST_SECONDS && !shape.isProduct) process.exitCode = 1;
    return `${after.toFixed(1)} s, ×${growth.toFixed(1)}`;
  });
  console.log(`| ${title} | ${4 * size} | ${cells.join(" | ")} |`);
}
