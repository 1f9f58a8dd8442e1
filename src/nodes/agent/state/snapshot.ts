import { hash } from "node:crypto";
import type { DiskEntry } from "../host/disk.ts";
import type { FileSnapshot } from "./format.ts";

export function snapshotOf(entry: DiskEntry | undefined): FileSnapshot {
  if (!entry) return null;
  const owned = entry.owner && { owner: entry.owner };
  return "link" in entry
    ? { link: entry.link, ...owned }
    : { digest: hash("sha256", entry.data), mode: entry.mode, ...owned };
}

/** How `found` differs from `expected`, if it does. A NodeConfig names no owner, so owners do not count. */
export function differenceOf(found: FileSnapshot, expected: FileSnapshot): string | undefined {
  if (!expected) return found ? "exists" : undefined;
  if (!found) return "is missing";
  if ("link" in found) return "link" in expected && found.link === expected.link ? undefined : "is a link";
  if ("link" in expected || found.digest !== expected.digest) return "has other content";
  return found.mode === expected.mode ? undefined : `has mode ${found.mode.toString(8).padStart(4, "0")}`;
}

export function digestsOf(...snapshots: FileSnapshot[]): string[] {
  return snapshots.flatMap((snapshot) => (snapshot && "digest" in snapshot ? [snapshot.digest] : []));
}
