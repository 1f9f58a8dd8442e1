import type { Command } from "commander";
import { withCommonOptions } from "./command.ts";
import { addReadLog } from "./gpu-read-log.ts";

export function addGpu(program: Command): void {
  const gpu = withCommonOptions(program.command("gpu")).description("see and steer the readiness of GPU nodes");
  addReadLog(gpu);
}
