import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { LogLine, RuntimeProcess } from "../../testbed/cluster/runtime-process.ts";
import type { Role } from "./bundle.ts";
import { report } from "./report.ts";

const STOP_MS = 5000;

/** One process that the loop keeps on the latest good build. */
export class Slot {
  readonly name: string;
  readonly #start: (program: string, onLog: (line: LogLine) => void) => Promise<RuntimeProcess>;
  #program = "";
  #running: RuntimeProcess | undefined;
  #last: Promise<unknown> = Promise.resolve();

  constructor(name: string, start: (program: string, onLog: (line: LogLine) => void) => Promise<RuntimeProcess>) {
    this.name = name;
    this.#start = start;
  }

  /** `between` runs while there is no process. Resolves when the new one is ready. */
  restart(program?: string, between?: () => Promise<void>): Promise<void> {
    const next = this.#last.then(async () => {
      this.#program = program ?? this.#program;
      await this.#stop();
      await between?.();
      const started = await this.#start(this.#program, (line) => report(this.name, describeLine(line)));
      this.#running = started;
      void started.exited.then(
        ({ code, signal }) => this.#running === started && report("error", `${this.name} ended with ${signal ?? code}`),
      );
      await started.ready();
      report(this.name, `running as process ${started.pid}`);
    });
    this.#last = next.catch(() => {});
    return next;
  }

  /** Gently first, so that a controller hands its Lease back. */
  async #stop(): Promise<void> {
    const old = this.#running;
    this.#running = undefined;
    const timer = setTimeout(() => old?.kill(), STOP_MS);
    await old?.kill("SIGTERM");
    clearTimeout(timer);
  }
}

/** The processes of one role, and the code that they run. */
export class RoleProcesses {
  readonly #file: string;
  readonly #slots: readonly Slot[];
  #code: string | undefined;

  constructor(role: Role, folder: string, slots: readonly Slot[]) {
    this.#file = join(folder, `${role}.mjs`);
    this.#slots = slots;
  }

  /** The next `run` restarts them, whatever its code. */
  outdate(): void {
    this.#code = undefined;
  }

  async run(code: string): Promise<void> {
    if (code === this.#code) return;
    this.outdate();
    writeFileSync(this.#file, code);
    await Promise.all(this.#slots.map((slot) => slot.restart(this.#file)));
    this.#code = code;
  }
}

function describeLine({ msg, time: _time, role: _role, level, ...fields }: LogLine): string {
  const values = Object.entries(fields).map(
    ([key, value]) => `${key}=${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  return [level === "warn" || level === "error" ? `${level}: ${msg}` : msg, ...values].join(" ");
}
