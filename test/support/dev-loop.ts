import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { until } from "../../testbed/cluster/until.ts";
import { copyCheckout } from "./checkout.ts";

/** `make dev` in a copy of the built checkout. */
export class DevLoop {
  readonly root: string;
  child!: ChildProcessWithoutNullStreams;
  /** What it printed since the last `forget`. */
  output = "";

  constructor(folder: string) {
    this.root = copyCheckout(folder);
  }

  start(args: string[], env = {}) {
    this.child = spawn(process.execPath, ["--import", "tsx", "scripts/dev/main.ts", ...args], {
      cwd: this.root,
      env: { ...process.env, ...env },
    });
    for (const stream of [this.child.stdout, this.child.stderr]) stream.on("data", (chunk) => (this.output += chunk));
    return this.child;
  }

  read = (path: string) => readFileSync(join(this.root, path), "utf8");

  write(path: string, text: string) {
    mkdirSync(dirname(join(this.root, path)), { recursive: true });
    writeFileSync(join(this.root, path), text);
  }

  edit(path: string, from: string | RegExp, to: string) {
    const text = this.read(path);
    if (text.replace(from, to) === text) throw new Error(`${path} has no ${from}`);
    this.write(path, text.replace(from, to));
  }

  forget() {
    this.output = "";
  }

  until = <T>(condition: Parameters<typeof until<T>>[0]) =>
    until(condition, { seconds: 170, context: () => this.output });
  sees = (pattern: RegExp) => this.until(() => pattern.exec(this.output));
  /** It has dealt with a save, and waits for the next. */
  rests = () => this.sees(/ saved (?![\s\S]* saved )[\s\S]* watching /);

  async stop() {
    if (this.child?.exitCode !== null) return;
    this.child.kill("SIGINT");
    await once(this.child, "close");
  }
}
