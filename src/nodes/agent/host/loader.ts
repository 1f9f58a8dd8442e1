// The agent's image may hold nothing but node, and node cannot enter a namespace. The host's `nsenter` can, but it is
// linked against the host's libraries, so we start it through the host's own dynamic loader.

import { join, posix } from "node:path";
import { KubegraftError } from "../../../base/errors.ts";
import type { Disk } from "./disk.ts";

const ELF_64_LITTLE_ENDIAN = Buffer.from("\x7fELF\x02\x01", "latin1");
const PT_INTERP = 3;
const LIBRARY_FOLDERS = ["/usr/lib64", "/lib64", "/usr/lib", "/lib"];

/** The command line that starts a program of the host from outside the host's root. */
export function launcherOf(disk: Disk, program: string): [string, ...string[]] {
  const real = (path: string): string => disk.locate(path, { follow: true }).path;
  const outside = (path: string): string => join(disk.root, real(path));
  const binary = disk.data(program);
  if (!binary?.subarray(0, ELF_64_LITTLE_ENDIAN.length).equals(ELF_64_LITTLE_ENDIAN))
    throw new KubegraftError("host-program", `${program} on the host is not a 64-bit little-endian Linux program`);
  const loader = interpreterOf(binary);
  if (loader === undefined) return [outside(program)];
  // Debian keeps the libraries of an architecture in a folder of their own, with the loader.
  const libraries = new Set([posix.dirname(real(loader)), ...LIBRARY_FOLDERS].map(outside));
  return [outside(loader), "--library-path", [...libraries].join(":"), outside(program)];
}

/** Returns the path of a program's dynamic loader, or `undefined` for a static program. */
function interpreterOf(elf: Buffer): string | undefined {
  const [table, size, count] = [Number(elf.readBigUInt64LE(32)), elf.readUInt16LE(54), elf.readUInt16LE(56)];
  for (let header = table; header < table + size * count; header += size) {
    if (elf.readUInt32LE(header) !== PT_INTERP) continue;
    const start = Number(elf.readBigUInt64LE(header + 8));
    return elf.toString("utf8", start, elf.indexOf(0, start));
  }
  return undefined;
}
