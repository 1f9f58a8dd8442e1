import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { KubegraftError, UsageError } from "../../../base/errors.ts";
import type { AgentProcessSettings } from "../settings.ts";
import { Disk } from "./disk.ts";
import { refusalOf } from "./guard.ts";
import { launcherOf } from "./loader.ts";
import { type Launcher, PROGRAM_FOLDERS, Programs } from "./programs.ts";

export interface Host {
  readonly disk: Disk;
  readonly programs: Programs;
}

const ENTER_HOST = ["--target", "1", "--mount", "--uts", "--ipc", "--net", "--"];

/** Opens the host. All access to the host starts here, so none can bypass the check in `refusalOf`. */
export function openHost({ hostRoot, standIns, inPod, commandTimeout }: AgentProcessSettings): Host {
  const refusal = refusalOf({
    hostRoot: identityOf(hostRoot),
    ownRoot: identityOf("/"),
    rootOfInit: identityOf("/proc/1/root"),
    runsSystemd: existsSync(join(hostRoot, "run/systemd/system")),
    inPod,
    standIns: standIns !== undefined,
  });
  if (refusal)
    throw new UsageError("not-a-host", `HOST_ROOT (${hostRoot}) ${refusal}`, {
      hint: "The agent runs only in a privileged pod with hostPID, with a systemd node's root mounted at HOST_ROOT.",
    });

  const disk = new Disk(hostRoot);
  const launcher = standIns === undefined ? hostLauncher(disk) : standInLauncher(standIns);
  return { disk, programs: new Programs(launcher, commandTimeout) };
}

function hostLauncher(disk: Disk): Launcher {
  const find = (program: string): string | undefined =>
    PROGRAM_FOLDERS.map((folder) => `${folder}/${program}`).find((path) => disk.stat(path)?.isFile());
  return {
    has: (program) => find(program) !== undefined,
    commandFor(program) {
      const nsenter = find("nsenter");
      if (!nsenter) throw new KubegraftError("host-program", "the host has no nsenter; install util-linux on it");
      return [...launcherOf(disk, nsenter), ...ENTER_HOST, program];
    },
  };
}

function standInLauncher(folder: string): Launcher {
  return {
    has: (program) => existsSync(join(folder, program)),
    commandFor: (program) => [join(folder, program)],
  };
}

/** Returns a folder's device and inode number, which are the same through every mount of it and every link to it. */
function identityOf(folder: string): string | undefined {
  try {
    const found = statSync(folder, { bigint: true });
    return found.isDirectory() ? `${found.dev}:${found.ino}` : undefined;
  } catch {
    return undefined;
  }
}
