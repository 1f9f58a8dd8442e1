import { posix } from "node:path";
import { lockedPackage, versionOf } from "../../project/lock.ts";
import type { Lock, Pin } from "../../project/lock-schema.ts";
import type { Both, SourceChange } from "../model.ts";

interface NamedPin extends Pick<SourceChange, "name" | "role"> {
  readonly pin: Pin;
}

/** Lists the sources and fetched dependencies that either side has. `copies` names each side's vendored copy. */
export function sourceChanges(locks: Both<Lock>, copies: Both<string | undefined>): SourceChange[] {
  const unpaired = pinsOf(locks.before, copies.before);
  const claim = (fits: (old: NamedPin) => boolean): NamedPin | undefined => {
    const index = unpaired.findIndex(fits);
    return index < 0 ? undefined : unpaired.splice(index, 1)[0];
  };
  const paired = pinsOf(locks.after, copies.after).map((next) => {
    const old = claim(({ name, role }) => name === next.name && role === next.role);
    return changeOf(next, old?.pin, next.pin);
  });
  return [...paired, ...unpaired.map((old) => changeOf(old, old.pin, undefined))];
}

function changeOf({ name, role }: NamedPin, old: Pin | undefined, next: Pin | undefined): SourceChange {
  const [from, to] = [old, next].map((pin) => pin && versionOf({ sources: [pin], tree: pin.tree }));
  return { name, role, from, to, changed: old?.version !== next?.version || old?.tree !== next?.tree };
}

function pinsOf(lock: Lock, copy: string | undefined): NamedPin[] {
  const { sources = [], dependencies = {} } = (copy !== undefined && lockedPackage(lock, copy)) || {};
  const isLocal = ({ origin, commit }: Pin): boolean => commit === undefined && !origin.includes("://");
  return [
    ...sources.map((pin): NamedPin => {
      if (isLocal(pin)) return { pin, role: "local", name: pin.origin };
      return { pin, role: "source", name: pin.chart ?? posix.basename(pin.path ?? pin.origin, ".git") };
    }),
    ...Object.entries(dependencies).map(([folder, pin]): NamedPin => {
      const isSibling = pin.origin.startsWith("file://") && sources.some(isLocal);
      return { pin, role: isSibling ? "local" : "dependency", name: folder.replace(/(^|(?<=\/))charts\//g, "") };
    }),
  ];
}
