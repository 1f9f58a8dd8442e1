import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { LogLine, RuntimeProcess } from "../../testbed/cluster/runtime-process.ts";
import type { Role } from "./bundle.ts";
import { report } from "./report.ts";

const STOP_MS = 5000;

/** One controller or agent process, which the dev loop restarts with each good build. */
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

  /** Restarts the process, and resolves when the new process is ready. `between` runs while there is no process. */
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

  /** Sends SIGTERM before SIGKILL, so that a controller can release its Lease. */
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

  /** Makes the next `run` restart the processes, even if the code is unchanged. */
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
