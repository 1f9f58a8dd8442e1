import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { onTestFinished } from "vitest";

const CHANGES = ["openSync", "writeFileSync", "mkdirSync", "symlinkSync", "renameSync", "unlinkSync", "rmdirSync"];

export interface DiskChange {
  readonly call: string;
  /** The real path on this machine, not the path inside the host's root. */
  readonly path: string;
  readonly bytes: number;
}

/** Until the test ends, calls `before` ahead of each change that an agent in this process makes to a disk. */
export function beforeDiskChanges(before: (change: DiskChange) => void): void {
  const real = Object.fromEntries(CHANGES.map((call) => [call, fs[call]]));
  for (const call of CHANGES)
    fs[call] = (...args) => {
      if (call === "openSync" && args[1] !== "wx") return real[call](...args);
      const target = args[call === "symlinkSync" || call === "renameSync" ? 1 : 0];
      // The agent reaches every file through an open descriptor.
      const [, open, name = ""] = /^(?:\/proc\/self\/fd\/)?(\d+)(\/.*)?$/.exec(String(target)) ?? [];
      const bytes = call === "writeFileSync" ? args[1].length : 0;
      if (open) before({ call, path: fs.readlinkSync(`/proc/self/fd/${open}`) + name, bytes });
      return real[call](...args);
    };
  syncBuiltinESMExports();
  onTestFinished(() => {
    Object.assign(fs, real);
    syncBuiltinESMExports();
  });
}

export function systemError(code: string, text: string): Error {
  return Object.assign(new Error(`${code}: ${text}, write`), { code, syscall: "write" });
}
