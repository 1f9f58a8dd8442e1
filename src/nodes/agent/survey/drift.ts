import { messageOf } from "../../../base/errors.ts";
import { plural } from "../../../base/text.ts";
import { describeUnmet, unmetBy } from "../../rules/kernel-arguments.ts";
import type { Host } from "../host/host.ts";
import { grubbyArguments, runningArguments } from "../host/kernel.ts";
import { keysIn, readKeyFile, WRITABLE_BY_OTHERS } from "../host/ssh.ts";
import { enablementOf } from "../host/systemd.ts";
import type { Applied } from "../state/format.ts";
import { differenceOf, snapshotOf } from "../state/snapshot.ts";

type Look = () => Promise<string | undefined> | string | undefined;

/** Returns a line for each item that differs from what we applied. It never quotes a file's content. */
export async function driftOf({ disk, programs }: Host, { files, units, sshKeys, kernel }: Applied): Promise<string[]> {
  const lacks = (what: string, present: readonly string[]): string | undefined => {
    const unmet = unmetBy(present, kernel?.arguments ?? []);
    return unmet.length > 0 ? `${what} lacks ${describeUnmet(unmet)}` : undefined;
  };
  const looks: Look[] = [
    ...files.map(({ path, value }) => () => {
      const difference = differenceOf(snapshotOf(disk.read(path)), value);
      return difference && `${path} ${difference}`;
    }),
    ...units.map(({ name, enabled }) => async () => {
      const found = await enablementOf(programs, name);
      return found === "fixed" || enabled === (found === "enabled")
        ? undefined
        : `${name} is ${found.replace("-", " ")}`;
    }),
    ...sshKeys.map(({ path, keys }) => () => {
      const file = readKeyFile(disk, path);
      const present = keysIn(file?.data);
      const missing = keys.filter((key) => !present.includes(key)).length;
      if (missing > 0) return `${path} lacks ${plural(missing, "key")}`;
      return file && file.mode & WRITABLE_BY_OTHERS ? `${path} is writable by others` : undefined;
    }),
    () => (kernel ? lacks("the running kernel", runningArguments(disk)) : undefined),
    async () => (kernel?.writtenTo === "grubby" ? lacks("the boot entry", await grubbyArguments(programs)) : undefined),
  ];

  const drift: string[] = [];
  for (const look of looks) {
    // An item that has become unreadable has drifted too, and must not hide the others.
    const found = await Promise.resolve().then(look).catch(messageOf);
    if (found) drift.push(found);
  }
  return drift;
}
