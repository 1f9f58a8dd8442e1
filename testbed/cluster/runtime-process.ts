import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import type { ServerGroup } from "../../src/system/control-plane/workspace.ts";
import { until } from "./until.ts";

/** A parsed line of the runtime's JSON log. A line that is not JSON, such as a stack trace, has only `msg`. */
export type LogLine = { readonly msg: string; readonly [field: string]: unknown };

export interface Ending {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
}

/** The controller or an agent, as a child process. */
export class RuntimeProcess {
  readonly name: string;
  readonly pid: number;
  readonly logs: LogLine[] = [];
  readonly exited: Promise<Ending>;
  ending: Ending | undefined;
  readonly #signal: (signal: NodeJS.Signals) => void;

  constructor(
    workspace: ServerGroup,
    name: string,
    args: readonly string[],
    env: NodeJS.ProcessEnv,
    onLog?: (line: LogLine) => void,
  ) {
    const child = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "pipe"] });
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on("line", (text) => {
        const line = parseLine(text);
        this.logs.push(line);
        onLog?.(line);
      });
    }
    this.name = name;
    this.pid = child.pid ?? 0;
    this.#signal = (signal) => child.kill(signal);
    this.exited = workspace.adopt(child).then(() => {
      this.ending = { code: child.exitCode, signal: child.signalCode };
      return this.ending;
    });
  }

  kill(signal: NodeJS.Signals = "SIGKILL"): Promise<Ending> {
    this.#signal(signal);
    return this.exited;
  }

  /** Sends a GET request to the process's health server. */
  async get(path: string): Promise<Response> {
    const { port } = await this.#until(() => this.logs.find(({ msg }) => msg === "listening"), "listen");
    return fetch(`http://127.0.0.1:${port}${path}`);
  }

  async ready(): Promise<this> {
    await this.#until(async () => (await this.get("/readyz")).ok, "be ready");
    return this;
  }

  /** Returns the process's metrics, keyed as Prometheus prints a series: `name` or `name{label="value"}`. */
  async metrics(): Promise<Record<string, number>> {
    const text = await (await this.get("/metrics")).text();
    return Object.fromEntries([...text.matchAll(/^([^#].*) (\S+)$/gm)].map(([, key, value]) => [key, Number(value)]));
  }

  /** Returns the process's state and last log lines, for the message of a failed test. */
  describe(lines = 15): string {
    const state = this.ending ? `ended with ${this.ending.signal ?? this.ending.code}` : "running";
    const last = this.logs.slice(-lines).map((line) => `  ${JSON.stringify(line).slice(0, 600)}`);
    return [`${this.name} (${state}):`, ...last].join("\n");
  }

  /** Waits for the condition, but fails at once if the process ends. */
  async #until<T>(condition: () => T | false | undefined | Promise<T | false>, what: string): Promise<T> {
    const result = await until(async () => this.ending ?? (await condition()), {
      what: `${this.name} to ${what}`,
      context: () => this.describe(),
    });
    if (this.ending) throw new Error(`${this.name} did not ${what}\n${this.describe()}`);
    return result as T;
  }
}

function parseLine(text: string): LogLine {
  try {
    return text.startsWith("{") ? JSON.parse(text) : { msg: text };
  } catch {
    return { msg: text };
  }
}
