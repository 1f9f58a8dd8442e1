import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { tempFolder } from "../support/folders.ts";
import { CLI } from "../support/project.ts";
import { dcgmTable, ncclLog } from "../unit/gpu/logs/samples.ts";

const folder = tempFolder({ "nccl.log": ncclLog(), "dcgm.log": dcgmTable() });
const readLog = (args: string[], input?) =>
  spawnSync(process.execPath, [CLI, "-C", folder, "gpu", "read-log", ...args], { input, encoding: "utf8" });

it("prints the verdict and the figures, with no project around", () => {
  const { status, stdout } = readLog(["nccl.log", "--ranks", "4", "--collective", "nccl-all-reduce"]);
  expect(status).toBe(0);
  expect(stdout).toMatch(/^pass: The all_reduce test finished on 4 ranks/);
  expect(stdout).toMatch(/busbw at 8 GiB +400 GB\/s out of place/);
});

it("exits 1 on a log that is no pass, here UTF-16 on standard input", () => {
  const args = ["-", "--format", "json", "--min-busbw", "250", "--statistic", "1G"];
  const { status, stdout } = readLog(args, Buffer.from(`\ufeff${ncclLog()}`, "utf16le"));
  expect(status).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({ kind: "nccl", verdict: "fail", cause: "low-bandwidth", peakBusbw: 400 });
});

it.each([
  [["absent.log"], "absent.log does not exist"],
  [["nccl.log.gz"], "nccl.log.gz is compressed"],
  [["dcgm.log", "--min-busbw", "100"], "--min-busbw does not apply"],
])("refuses %j", (args, message) => {
  writeFileSync(join(folder, "nccl.log.gz"), gzipSync(ncclLog()));
  expect(readLog(args)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});
