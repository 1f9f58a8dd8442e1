// Names each source and fetched dependency of a package, and pairs its pins before and after an update.

import type { Tree } from "../base/tree.ts";
import { versionOf } from "../project/lock.ts";
import type { LockedPackage, Pin } from "../project/lock-schema.ts";
import { sameIdentity } from "../sources/pinning.ts";

export interface SourceName {
  /** The name of the chart, or else the last part of the source's address. */
  readonly name: string;
  readonly origin: string;
  /** The folder that a chart dependency fills. It is absent for an entry of `source`. */
  readonly dependency?: string | undefined;
}

/** A source's version before a command, and the one that the command moved to or tried. */
export interface SourceMove extends SourceName {
  readonly from?: string | undefined;
  readonly to?: string | undefined;
}

interface PinPair {
  readonly source: SourceName;
  readonly before: Pin | undefined;
  readonly after: Pin | undefined;
}

/** Lists the sources of `after` in order, then its dependencies, and then those that only `before` has. */
export function pairPins(before: LockedPackage | undefined, after: LockedPackage | undefined): PinPair[] {
  const unclaimed = pinsOf(before);
  const pairs = pinsOf(after).map(({ source, pin }): PinPair => {
    const at = unclaimed.findIndex(
      (old) => old.source.dependency === source.dependency && (source.dependency || sameIdentity(old.pin, pin)),
    );
    return { source, before: at < 0 ? undefined : unclaimed.splice(at, 1)[0]?.pin, after: pin };
  });
  return [...pairs, ...unclaimed.map(({ source, pin }) => ({ source, before: pin, after: undefined }))];
}

export function sourceMoves(before: LockedPackage | undefined, after: LockedPackage | undefined): SourceMove[] {
  return pairPins(before, after).map((pair) => ({
    ...pair.source,
    from: pair.before && pinVersion(pair.before),
    to: pair.after && pinVersion(pair.after),
  }));
}

export function pinVersion(pin: Pin): string {
  return versionOf({ sources: [pin], tree: pin.tree });
}

/** Reads the version in `Chart.yaml` without parsing the file, which may not be valid YAML. */
export function chartVersion(tree: Tree): string | undefined {
  return /^version:\s*["']?([^\s"']+)/m.exec(tree.get("Chart.yaml")?.data.toString() ?? "")?.[1];
}

function pinsOf(locked: LockedPackage | undefined): { source: SourceName; pin: Pin }[] {
  const named = (pin: Pin, dependency?: string): { source: SourceName; pin: Pin } => {
    const last = (pin.path ?? pin.origin).split("/").findLast((part) => part !== "" && !part.includes("{version}"));
    return {
      source: { name: pin.chart ?? last?.replace(/\.git$/, "") ?? pin.origin, origin: pin.origin, dependency },
      pin,
    };
  };
  return [
    ...(locked?.sources ?? []).map((pin) => named(pin)),
    ...Object.entries(locked?.dependencies ?? {}).map(([folder, pin]) => named(pin, folder)),
  ];
}
