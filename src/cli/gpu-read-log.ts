import type { Command } from "commander";

export function addReadLog(_gpu: Command): void {}
