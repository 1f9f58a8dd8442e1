import type { NodeChange } from "./change.ts";

/** A unit's file, or one in its drop-in directory, in any place that systemd loads system units from. */
const UNIT_FILE = /^\/(?:etc|run|lib|usr\/lib|usr\/local\/lib)\/systemd\/system\/(?:([^/]+)\.d\/[^/]+|([^/]+))$/;

/** Whether the change touches what systemd reads for `unit`, as a unit or as a plain file. */
export function redefines({ files, units }: NodeChange, unit: string): boolean {
  const names = namesReadFor(unit);
  const changed = [...units, ...files.flatMap(({ path }) => UNIT_FILE.exec(path)?.slice(1) ?? [])];
  return changed.some((name) => names.has(name));
}

/**
 * Returns the names under which systemd finds a unit's files. For `a-b@c.service` they are the unit itself, its
 * template `a-b@.service`, the prefix `a-.service` and the type `service`.
 */
function namesReadFor(unit: string): Set<string> {
  const type = unit.slice(unit.lastIndexOf(".") + 1);
  const prefixes = [...unit.matchAll(/[-@]/g)].map(({ index }) => `${unit.slice(0, index + 1)}.${type}`);
  return new Set([unit, type, ...prefixes]);
}
