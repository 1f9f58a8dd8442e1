import { spawn } from "node:child_process";
import { closeSync, mkdirSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { ServerGroup } from "../../src/system/control-plane/workspace.ts";
import { until } from "../cluster/until.ts";
import { reach } from "./network.ts";

export interface Launch {
  readonly name: string;
  readonly program: string;
  readonly args: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  /** The process has started once it listens on this port or socket file. */
  readonly listensOn: number | string;
}

/** Extra flags and environment variables, keyed by process name. They override the testbed's own. */
export interface Tuning {
  readonly flags?: Readonly<Record<string, readonly string[]>>;
  readonly env?: Readonly<Record<string, Readonly<Record<string, string>>>>;
}

/** Runs the engines' programs, each with its own home, temporary folder and log. They end with the workspace. */
export class Processes {
  readonly #workspace: ServerGroup;
  readonly #tuning: Tuning;
  readonly #endings = new Map<string, string | undefined>();

  constructor(workspace: ServerGroup, tuning: Tuning) {
    this.#workspace = workspace;
    this.#tuning = tuning;
  }

  /** Makes a folder in the workspace. */
  folder(...steps: string[]): string {
    const path = join(this.#workspace.folder, ...steps);
    mkdirSync(path, { recursive: true });
    return path;
  }

  /** Returns an environment that inherits only PATH, which hides the developer's logins, proxies and clusters. */
  environment(name: string): Record<string, string> {
    return {
      PATH: process.env.PATH ?? "",
      HOME: this.folder(name, "home"),
      TMPDIR: this.folder(name, "tmp"),
      GIT_CONFIG_NOSYSTEM: "1",
      GOGC: "400",
    };
  }

  async start({ name, program, args, env, listensOn }: Launch): Promise<void> {
    const log = openSync(this.#logPath(name), "a");
    const child = spawn(program, [...args, ...(this.#tuning.flags?.[name] ?? [])], {
      cwd: this.folder(name),
      env: { ...this.environment(name), ...env, ...this.#tuning.env?.[name] },
      stdio: ["ignore", log, log],
    });
    closeSync(log);
    this.#endings.set(name, undefined);
    child.on("error", (error) => this.#endings.set(name, error.message));
    child.on("exit", (code, signal) => this.#endings.set(name, `ended with ${signal ?? code}`));
    void this.#workspace.adopt(child);
    const context = (): string => this.#describe(name, "", 15);
    await until(async () => this.#endings.get(name) ?? reach(listensOn), { what: `${name} to listen`, context });
    if (this.#endings.get(name)) throw new Error(`${name} did not start\n${context()}`);
  }

  /** Returns the last lines of each log that match the filter. */
  logs(filter: string | RegExp = "", lines = 15): string {
    return [...this.#endings.keys()].map((name) => this.#describe(name, filter, lines)).join("\n");
  }

  #describe(name: string, filter: string | RegExp, lines: number): string {
    const last = readFileSync(this.#logPath(name), "utf8")
      .split("\n")
      .filter((line) => line !== "" && line.match(filter))
      .slice(-lines)
      .map((line) => `  ${line.slice(0, 400)}`);
    return [`${name} (${this.#endings.get(name) ?? "running"}):`, ...last].join("\n");
  }

  #logPath(name: string): string {
    return join(this.folder(name), "log");
  }
}
