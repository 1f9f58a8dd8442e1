import { spawn } from "node:child_process";
import { describeDuration } from "../../../base/duration.ts";
import { KubegraftError } from "../../../base/errors.ts";
import { clip } from "../../../kube/format.ts";

export const PROGRAM_FOLDERS = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];

// None of the pod's environment reaches the host.
const ENVIRONMENT = {
  PATH: PROGRAM_FOLDERS.join(":"),
  LC_ALL: "C",
  // For a unit that also has an init script, `enable` calls update-rc.d, which reloads systemd despite `--no-reload`.
  SYSTEMCTL_SKIP_SYSV: "1",
  // systemd would use a prepared kexec or soft reboot instead of a reboot, and both bypass the boot loader.
  SYSTEMCTL_SKIP_AUTO_KEXEC: "1",
  SYSTEMCTL_SKIP_AUTO_SOFT_REBOOT: "1",
};
const OUTPUT_CHARACTERS = 65_536;
const PIPE_GRACE_MS = 1000;

/** How the host's programs are found and started. */
export interface Launcher {
  has(program: string): boolean;
  commandFor(program: string): readonly [string, ...string[]];
}

export interface ProgramExit {
  readonly command: readonly string[];
  /** The exit code, or null if a signal ended the program. */
  readonly status: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs the host's programs, never through a shell, and each under a time limit. */
export class Programs {
  readonly #launcher: Launcher;
  readonly #timeout: number;

  constructor(launcher: Launcher, timeout: number) {
    this.#launcher = launcher;
    this.#timeout = timeout;
  }

  has(program: string): boolean {
    return this.#launcher.has(program);
  }

  /** Returns the output of a program that must succeed. */
  async run(program: string, ...args: string[]): Promise<string> {
    const ended = await this.attempt(program, ...args);
    if (ended.status !== 0) throw commandFailure(ended);
    return ended.stdout;
  }

  /** Throws only if the program does not start, or does not end in time. */
  attempt(program: string, ...args: string[]): Promise<ProgramExit> {
    const command = [program, ...args];
    return new Promise((resolve, reject) => {
      const [file, ...prefix] = this.#launcher.commandFor(program);
      const child = spawn(file, [...prefix, ...args], {
        env: ENVIRONMENT,
        cwd: "/",
        stdio: ["ignore", "pipe", "pipe"],
        // The child gets its own process group, so that the time limit also kills its children.
        detached: true,
      });
      const output = { stdout: "", stderr: "" };
      for (const name of ["stdout", "stderr"] as const)
        child[name].setEncoding("utf8").on("data", (text) => {
          output[name] = (output[name] + text).slice(-OUTPUT_CHARACTERS);
        });
      const fail = (what: string): void => reject(failure(command, what));
      let timer = setTimeout(() => {
        if (child.pid !== undefined) process.kill(-child.pid, "SIGKILL");
        fail(`did not end within ${describeDuration(this.#timeout)}`);
      }, this.#timeout);
      const end = (status: number | null): void => {
        clearTimeout(timer);
        child.stdout.destroy();
        child.stderr.destroy();
        resolve({ command, status, ...output });
      };
      child.on("error", (error) => fail(`did not start: ${error.message}`));
      child.on("exit", (status) => {
        clearTimeout(timer);
        // Wait only briefly for the pipes to close, because a process that it left running may hold them open for ever.
        timer = setTimeout(end, PIPE_GRACE_MS, status);
      });
      child.on("close", end);
    });
  }
}

export function commandFailure({ command, status, stdout, stderr }: ProgramExit): KubegraftError {
  const said = (stderr.trim() || stdout.trim()).split("\n").slice(-4).join(" ");
  const how = status === null ? "was killed" : `exited with ${status}`;
  return failure(command, said ? `${how}: ${clip(said, 600)}` : how);
}

function failure(command: readonly string[], what: string): KubegraftError {
  return new KubegraftError("host-command", `\`${command.join(" ")}\` ${what}`);
}
