import { spawn } from "node:child_process";
import { once } from "node:events";
import { abbreviate } from "../base/text.ts";
import { traceProcess } from "../system/trace-process.ts";
import { Watcher } from "../system/watcher.ts";
import { type Kubegraft, renderInputs, renderSaved } from "../update/watch.ts";
import type { Terminal } from "./terminal.ts";

/** Renders after each save, until the process ends. Each render is a new process, so it cannot use stale data. */
export async function watchAndRender(root: string, packages: readonly string[], terminal: Terminal): Promise<never> {
  const kubegraft: Kubegraft = async (...args) => {
    const program = [...process.argv.slice(1, 2), "-C", root, "--format", terminal.format];
    if (terminal.verbose) program.push("--verbose");
    const child = spawn(process.execPath, [...program, ...args], { stdio: ["ignore", "inherit", "inherit"] });
    traceProcess(child);
    const stop = (): boolean => child.kill();
    process.on("exit", stop);
    const [code] = await once(child, "close").finally(() => process.off("exit", stop));
    return code === 0;
  };
  const watcher = await Watcher.start(root, renderInputs(root), terminal.notify);
  for (;;) {
    await renderSaved(root, watcher, kubegraft, packages);
    console.error("Watching for changes. Ctrl-C stops.");
    console.error(`\nSaved: ${abbreviate((await watcher.next()).map((path) => JSON.stringify(path)))}`);
  }
}
