import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { KubegraftError, UsageError } from "../../../project/errors.ts";
import type { AgentSettings } from "../settings.ts";
import { Disk } from "./disk.ts";
import { launcherOf } from "./loader.ts";
import { type Launcher, PROGRAM_FOLDERS, Programs } from "./programs.ts";

export interface Host {
  readonly disk: Disk;
  readonly programs: Programs;
}

const ROOT_OF_INIT = "/proc/1/root";
const ENTER_HOST = ["--target", "1", "--mount", "--uts", "--ipc", "--net", "--"];

/**
 * The only way to a host. Real programs run only from a container that has its host's processes and root; stand-ins
 * run only on a root that is no machine's. On a workstation, no setting gives both a real root and leave to act.
 */
export function openHost({ hostRoot, standIns, commandTimeout }: AgentSettings): Host {
  const root = identityOf(hostRoot);
  if (root === undefined) throw refused(`HOST_ROOT (${hostRoot}) is not a folder`);
  if (root === identityOf("/")) throw refused(`HOST_ROOT (${hostRoot}) is the root that the agent itself runs in`);
  const isRealHost = root === identityOf(ROOT_OF_INIT);
  if (standIns === undefined && !isRealHost) throw refused(`HOST_ROOT (${hostRoot}) is not the root of process 1`);
  if (standIns !== undefined && isRealHost) throw refused("HOST_STAND_INS is set, but HOST_ROOT is a real host's root");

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

/** The same for every mount of a folder, and every link to it. */
function identityOf(folder: string): string | undefined {
  try {
    const found = statSync(folder, { bigint: true });
    return found.isDirectory() ? `${found.dev}:${found.ino}` : undefined;
  } catch {
    return undefined;
  }
}

function refused(message: string): UsageError {
  return new UsageError("not-a-host", message, {
    hint: "The agent runs only in a privileged pod with hostPID, with the node's root mounted at HOST_ROOT.",
  });
}
