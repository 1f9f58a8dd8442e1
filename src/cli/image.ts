import type { Command } from "commander";

export function addImage(_program: Command): void {}
