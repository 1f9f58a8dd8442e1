import { randomUUID } from "node:crypto";
import { chownSync, existsSync, mkdirSync, readFileSync, rmSync, watch, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { GETENT, GRUBBY, ONLY_RECORDED, SYSTEMCTL, UPDATE_GRUB } from "./host-commands.ts";

export interface HostOptions {
  /** The node's boot loader. The default is `grub`. */
  readonly bootLoader?: "grub" | "grubby" | "none";
  /** The files that exist before the agent first runs, keyed by absolute path. */
  readonly files?: Readonly<Record<string, string>>;
}

const BOOT_ARGUMENTS = "root=/dev/vda ro console=tty0";
const BOOT_ID = "/proc/sys/kernel/random/boot_id";
const QUERY = /^(getent|grubby --info|systemctl (is-|show))/;
const isRoot = process.getuid?.() === 0;

/** A simulated node's disk and programs, kept in a folder. The node has the users `root` and `core`. */
export class StandInHost {
  readonly folder: string;
  readonly root: string;
  /** The environment variables that make an agent work on this host. */
  readonly env: Readonly<Record<string, string>>;
  /** The IDs of the user `core`. Only root can change a file's owner, so other users get their own IDs here. */
  readonly user = isRoot ? { uid: 1000, gid: 1000 } : { uid: process.getuid?.(), gid: process.getgid?.() };

  /** `folder` must be new or empty, and the caller must remove it afterwards. */
  constructor(folder: string, { bootLoader = "grub", files = {} }: HostOptions = {}) {
    this.folder = folder;
    this.root = join(folder, "root");
    this.env = { HOST_ROOT: this.root, HOST_STAND_INS: join(folder, "bin"), SETTLE_TIME: "0s" };
    for (const made of ["bin", "faults"]) mkdirSync(join(folder, made), { recursive: true });
    for (const made of ["/etc/systemd/system/multi-user.target.wants", "/var/lib", "/root", "/home/core"])
      mkdirSync(this.path(made), { recursive: true });
    if (isRoot) chownSync(this.path("/home/core"), 1000, 1000);

    const programs = {
      systemctl: SYSTEMCTL,
      getent: GETENT,
      chcon: ONLY_RECORDED,
      restorecon: ONLY_RECORDED,
      ...{ grub: { "update-grub": UPDATE_GRUB }, grubby: { grubby: GRUBBY }, none: {} }[bootLoader],
    };
    for (const [name, text] of Object.entries(programs))
      writeFileSync(join(folder, "bin", name), text, { mode: 0o755 });
    this.forgetCommands();

    const root = `root:x:${process.getuid?.()}:${process.getgid?.()}::/root:/bin/sh`;
    this.write("/etc/passwd", `${root}\ncore:x:${this.user.uid}:${this.user.gid}::/home/core:/bin/sh\n`);
    this.write("/etc/default/grub", `GRUB_CMDLINE_LINUX="${BOOT_ARGUMENTS}"\n`);
    this.write("/boot/arguments", `${BOOT_ARGUMENTS}\n`);
    for (const [path, text] of Object.entries(files)) this.write(path, text);
    this.boot();
  }

  path(onHost: string): string {
    return join(this.root, onHost);
  }

  read(path: string): string | undefined {
    return existsSync(this.path(path)) ? readFileSync(this.path(path), "utf8") : undefined;
  }

  write(path: string, text: string): void {
    mkdirSync(dirname(this.path(path)), { recursive: true });
    writeFileSync(this.path(path), text, { mode: 0o644 });
  }

  /** Returns the commands that ran, such as `systemctl restart app.service`, oldest first and without mere queries. */
  commands(): string[] {
    const lines = readFileSync(join(this.folder, "commands"), "utf8").split("\n");
    return lines.filter((line) => line && !QUERY.test(line));
  }

  forgetCommands(): void {
    writeFileSync(join(this.folder, "commands"), "");
  }

  /** Makes a command line fail, either always or while the host's file `whileBroken` holds the word `BROKEN`. */
  fail(command: string, whileBroken?: string): void {
    const when = whileBroken === undefined ? "true" : `grep -qs BROKEN "$root"'${whileBroken}'`;
    this.intercept(command, `if ${when}; then echo "it was told to fail" >&2; exit 1; fi`);
  }

  /** Runs shell code before a command line does its work. Pass an empty string to remove the code. */
  intercept(command: string, code: string): void {
    writeFileSync(join(this.folder, "faults", command), `${code}\n`);
  }

  get bootId(): string {
    return (this.read(BOOT_ID) ?? "").trim();
  }

  get rebootRequested(): boolean {
    return existsSync(join(this.folder, "reboot-requested"));
  }

  /** Forgets a request to reboot, as a node that hangs on its way down would. */
  ignoreReboot(): void {
    rmSync(join(this.folder, "reboot-requested"), { force: true });
  }

  /** Simulates a boot with the boot loader's arguments, and returns the new boot ID. Stop the agent first. */
  boot(): string {
    this.ignoreReboot();
    this.write("/proc/cmdline", `BOOT_IMAGE=/vmlinuz ${this.read("/boot/arguments")}`);
    this.write(BOOT_ID, `${randomUUID()}\n`);
    return this.bootId;
  }

  /**
   * Calls `restart` whenever the agent requests a reboot, and returns a function that stops watching.
   * `restart` must stop the agent, call `boot` and start the agent again.
   */
  onReboot(restart: () => Promise<void>): () => void {
    let last = Promise.resolve();
    const watcher = watch(this.folder, (_, name) => {
      if (name === "reboot-requested") last = last.then(() => (this.rebootRequested ? restart() : undefined));
    });
    watcher.unref();
    return () => watcher.close();
  }
}
